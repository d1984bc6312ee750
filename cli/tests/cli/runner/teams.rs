//! One runner for a team file, and presets.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::Job;
use crate::harness::{Run, World, text};

#[test]
fn each_agent_has_its_own_command_folder_and_identity() {
    let world = World::any();
    let (human, one, two) = (world.human("human"), world.agent("one"), world.agent("two"));
    fs::create_dir_all(world.folder().join("team/site")).unwrap();
    let team = format!(
        "[agents.{}]\nfolder = 'site'\ncommand = ['sh', '-c', 'basename \"$PWD\"']\n\
         [agents.{}]\ncommand = \"sh -c 'squadpost agent create x 2>&1 | grep -c admin'\"\n\
         [agents.not-served]",
        one.name, two.name
    );
    world.write("team/team.toml", team);
    let runner = world.owner.command(["run", "--team", "team/team.toml"]).background();
    for (sent, (agent, answer)) in [(&one, "site"), (&two, "1")].into_iter().enumerate() {
        human.ok(["send", &agent.name, "Hello"]);
        let message = &human.received(sent + 1)[sent];
        assert_eq!((text(&message["from"]["id"]), text(&message["body"])), (&*agent.id, answer));
    }
    drop(runner);

    let idle = ["run", "--team", "team/team.toml", "--once", "--wait", "0", "--no-messages"];
    world.owner.ok(idle);
    assert_eq!(
        world.owner.items(["token", "list", &one.name]).len(),
        2,
        "the runner keeps its token"
    );
    one.run(idle).exits(1).says(&two.name);
    one.ok(idle.into_iter().chain(["--agent", &one.name]));
}

#[test]
fn a_saved_token_is_for_its_owners_eyes_only() {
    let job = Job::on(World::any());
    job.world.owner.ok(["run", "--once", "--agent", &job.agent.name, "--", "true"]);
    let saved = job.world.folder().join(format!("squadpost/runner/{}.json", job.agent.id));
    assert_eq!(saved.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_run_has_the_variables_of_the_options_the_project_and_its_agent() {
    let job = Job::on(World::any());
    let team = format!(
        "[project]\ncommand = ['sh', '-c', 'echo $A $B $C $SHOP_KEY']\n\
         env = {{ B = 'project', C = 'project', SHOP_KEY = 'open-sesame' }}\n\
         [agents.{}]\nenv.C = 'agent'",
        job.agent.name
    );
    job.world.write("team.toml", team);
    job.agent.ok(["run", "--once", "--team", "team.toml", "--env", "A=x=1", "--env", "B=option"]);
    assert_eq!(job.said(), ["x=1 project agent [masked]"]);
    job.agent.run(["run", "--env", "A", "--", "true"]).exits(2).says("a name, `=` and a value");
}
