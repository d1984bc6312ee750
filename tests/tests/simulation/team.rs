//! The workspace in which a run takes place. It is small, so that its clients collide.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use squadpost_domain::run::Usd;
use squadpost_domain::{ActorId, TaskId, ThreadId};
use squadpost_engine::Credential;
use squadpost_wire as wire;
use tokio::time::sleep;

use crate::client::{Answer, Call};
use crate::fleet::Fleet;
use crate::model::{Model, Rules, TOKEN_PRICE};
use crate::table::FaultyTable;
use crate::world::{World, lock};

/// No allow-list of a run ever lets an agent wake this one.
pub(crate) const VAULT: &str = "vault";
/// Never on a roster. It is also the only one that skips on purpose.
pub(crate) const STRANGER: &str = "stranger";
/// The one that may be archived, for good.
pub(crate) const LEAVER: &str = "writer";
pub(crate) const SQUADS: [&str; 2] = ["web", "docs"];
/// Each agent, with its `max_age_seconds`.
const AGENTS: [(&str, u64); 6] =
    [("lead", DAY), ("builder", 0), ("tester", 20), (LEAVER, DAY), (VAULT, DAY), (STRANGER, DAY)];
/// With them, a comment has more wakes than one transaction delivers.
const CROWD: [&str; 13] =
    ["c1", "c2", "c3", "c4", "c5", "c6", "c7", "c8", "c9", "c10", "c11", "c12", "c13"];
/// They meet their provider's limits together.
const SHARERS: [&str; 2] = ["builder", "tester"];
/// The one that has a socket.
pub(crate) const LISTENER: &str = "builder";
/// Indexes into the members. The guest never calls work off, so it is always owed an answer.
pub(crate) const OWNER: usize = 0;
pub(crate) const GUEST: usize = AGENTS.len() + 1;
const DAY: u64 = 24 * 60 * 60;

#[derive(Debug)]
pub(crate) struct Team {
    pub(crate) world: Arc<World>,
    pub(crate) table: FaultyTable,
    pub(crate) fleet: Arc<Fleet>,
    model: Arc<Mutex<Model>>,
    notes: Mutex<Notes>,
    /// The owner, the agents, the guest, and then the crowd.
    pub(crate) members: Vec<Member>,
    /// How likely each of the operations is in this run.
    pub(crate) habits: Vec<usize>,
}

#[derive(Debug)]
pub(crate) struct Member {
    pub(crate) name: &'static str,
    pub(crate) id: ActorId,
    pub(crate) token: String,
}

/// What clients have been given. Any client may use it, however old it is.
#[derive(Debug, Default)]
pub(crate) struct Notes {
    pub(crate) posts: u64,
    pub(crate) issues: Vec<ThreadId>,
    pub(crate) leases: Vec<Lease>,
    /// The marks of the posts whose redaction has been confirmed.
    pub(crate) redacted: Vec<u64>,
    /// An index into the members, a `seq` in that inbox, and its cursor.
    pub(crate) cursors: Vec<(usize, u64, String)>,
    /// The runs whose end the service has taken in or refused, by task and number.
    pub(crate) endings: BTreeMap<(TaskId, u32), Lease>,
}

#[derive(Clone, Debug)]
pub(crate) struct Lease {
    pub(crate) holder: usize,
    pub(crate) task: TaskId,
    /// `None` in a conversation.
    pub(crate) issue: Option<ThreadId>,
    pub(crate) secret: String,
    pub(crate) token: String,
    pub(crate) run: u32,
    /// What the run says at its end, in whichever way it ends.
    pub(crate) last_words: Option<String>,
    pub(crate) meter: Arc<Mutex<Meter>>,
}

/// What a run has spent. It spends no more once it has tried to end.
#[derive(Debug, Default)]
pub(crate) struct Meter {
    pub(crate) tokens: u64,
    pub(crate) has_stopped: bool,
}

impl Team {
    pub(crate) async fn gather(world: &Arc<World>) -> Self {
        let model = Arc::new(Mutex::new(Model::new(world.clone())));
        let table = FaultyTable::new(world.clone(), model.clone());
        let fleet = Fleet::start(world, &table);
        let workspace = fleet.engine().bootstrap().await.expect("no fault strikes yet");
        let token = workspace.expect("the table is new").owner_token;
        let admin = async |route: &str, body| -> Value {
            Call::new(&token, route, body).insist(world, &fleet).await
        };
        let owner = admin("PATCH /v1/humans/owner", json!({})).await;
        let owner: wire::Actor = serde_json::from_value(owner).expect("an actor");
        let mut members = vec![Member { name: "owner", id: owner.id, token: token.clone() }];
        lock(&model).enrol(owner.id, Rules { calls_off: true, ..Rules::HUMAN });
        let agents = |(name, max_age)| (name, Some(max_age));
        let crowd = CROWD.map(|name| (name, Some(DAY)));
        for (name, max_age) in AGENTS.map(agents).into_iter().chain([("guest", None)]).chain(crowd)
        {
            let route = if max_age.is_some() { "POST /v1/agents" } else { "POST /v1/humans" };
            let made = admin(route, json!({ "name": name })).await;
            let made: wire::CreatedActor = serde_json::from_value(made).expect("an actor");
            let rules = max_age.map_or(Rules::HUMAN, |max_age| rules_of_agent(name, max_age));
            if max_age.is_some_and(|max_age| max_age != DAY) || rules.account.is_some() {
                let patch = json!({ "max_age_seconds": max_age, "account": rules.account });
                admin(&format!("PATCH /v1/agents/{name}"), patch).await;
            }
            lock(&model).enrol(made.actor.id, rules);
            members.push(Member { name, id: made.actor.id, token: made.token });
        }
        let crowd = json!({ "name": "crowd", "leader": "lead", "members": CROWD });
        admin("POST /v1/squads", crowd).await;
        let web =
            json!({ "name": "web", "leader": "lead", "members": ["builder", "tester", VAULT] });
        admin("POST /v1/squads", web).await;
        admin("POST /v1/squads", json!({ "name": "docs", "leader": LEAVER })).await;
        let settings = json!({
            "subagents": { VAULT: false },
            "loop_pair_turns": world.pick(&[1, 2, 24]),
            "loop_chain_turns": world.pick(&[2, 5, 200]),
        });
        admin("PATCH /v1/settings", settings).await;
        for (what, field, runs) in [
            ("settings", "chain_budget", 3),
            ("settings", "daily_budget", 25),
            ("agents/lead", "daily_budget", 8),
            ("squads/web", "daily_budget", 12),
        ] {
            if world.chance(0.4) {
                let patch = json!({ field: some_budget(world, runs) });
                admin(&format!("PATCH /v1/{what}"), patch).await;
            }
        }
        let (world, habits) = (world.clone(), crate::work::habits(world));
        Self { world, table, fleet, model, notes: Mutex::default(), members, habits }
    }

    /// Opens the listener's socket, or renews one that a leap has outlasted.
    pub(crate) async fn listen(&self) {
        let token = &self.members[self.index_of(LISTENER)].token;
        let credential = Credential::parse(token).expect("the service made it");
        while self.fleet.engine().connect(&credential, LISTENER).await.is_err() {
            sleep(Duration::from_secs(1)).await;
        }
    }

    pub(crate) fn index_of(&self, name: &str) -> usize {
        self.members.iter().position(|member| member.name == name).expect("it is in the team")
    }

    pub(crate) fn model(&self) -> MutexGuard<'_, Model> {
        lock(&self.model)
    }

    pub(crate) fn notes(&self) -> MutexGuard<'_, Notes> {
        lock(&self.notes)
    }

    pub(crate) fn owner(&self) -> &Member {
        &self.members[OWNER]
    }

    /// An index into the members. The first few agents get most of the work.
    pub(crate) fn some_agent(&self) -> usize {
        self.world.pick(&[1, 1, 1, 2, 2, 2, 3, 3, 4, 5, 6])
    }

    pub(crate) fn somebody(&self) -> usize {
        if self.world.chance(0.25) { self.some_human() } else { self.some_agent() }
    }

    pub(crate) fn some_human(&self) -> usize {
        self.world.pick(&[OWNER, GUEST, GUEST])
    }

    pub(crate) async fn send<T: DeserializeOwned>(&self, call: Call<'_>) -> Answer<T> {
        let is_leaver = call.token == self.members[self.index_of(LEAVER)].token;
        let refusals = [call.refusals, if is_leaver { &["unauthenticated"] } else { &[] }].concat();
        Call { refusals: &refusals, ..call }.send(&self.world, &self.fleet).await
    }

    pub(crate) async fn insist<T: DeserializeOwned>(&self, call: Call<'_>) -> T {
        call.insist(&self.world, &self.fleet).await
    }
}

fn rules_of_agent(name: &str, max_age: u64) -> Rules {
    Rules {
        is_agent: true,
        is_denied: name == VAULT,
        is_outsider: name == STRANGER,
        skips: name == STRANGER,
        calls_off: false,
        account: SHARERS.contains(&name).then_some("shared"),
        max_age: if max_age == 0 { Duration::MAX } else { Duration::from_secs(max_age) },
    }
}

/// One that lasts for about so many `runs`.
pub(crate) fn some_budget(world: &World, runs: u64) -> Value {
    let (unit, amount) = if world.counts_dollars {
        ("usd", json!(dollars(runs * 100)))
    } else {
        ("tokens", json!(runs * 100))
    };
    world.pick(&[
        json!({ "runs": runs }),
        json!({ unit: amount }),
        json!({ "runs": runs, unit: amount }),
    ])
}

pub(crate) fn dollars(tokens: u64) -> f64 {
    Usd(tokens * TOKEN_PRICE.0).dollars()
}
