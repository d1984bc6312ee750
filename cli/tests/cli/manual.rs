//! The manual, held against the binary and against itself.

use std::fs;
use std::path::{Path, PathBuf};

use crate::harness::{Run, World, shell, squadpost};

const ID: &str = "019b5409-8a3c-7e21-b0d4-5f6a7c8d9e0f";

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let readmes = ["", "examples/overnight", "examples/word-count"];
    let paths = docs.chain(readmes.map(|folder| root().join(folder).join("README.md")));
    let paths = paths.chain([root().join("CHANGELOG.md")]);
    let pages = paths.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

fn shell_blocks(page: &str) -> impl Iterator<Item = &str> {
    page.split("```sh\n").skip(1).map(|rest| rest.split_once("```").unwrap().0)
}

#[test]
fn the_guide_works_as_it_is_printed() {
    let world = World::local();
    let guide = fs::read_to_string(root().join("docs/guide.md")).unwrap();
    let script = String::from_iter(shell_blocks(&guide));
    shell(&squadpost(world.folder()), &script)
        .run()
        .exits(0)
        .prints("outside the squad web")
        .prints("Which colour? [red | blue]")
        .prints("The form is fixed.");
}

/// Most commands need a runtime or a stack to run. With `--help` they are still read up to it.
#[test]
fn every_command_that_is_shown_has_the_options_that_it_is_shown_with() {
    let home = tempfile::tempdir().unwrap();
    let mut checked = 0;
    for (path, page) in pages() {
        for line in
            shell_blocks(&page).flat_map(str::lines).filter(|line| line.starts_with("squadpost "))
        {
            let words = shlex::split(&line.replace("$ISSUE", ID)).unwrap();
            let words = words[1..]
                .iter()
                .take_while(|word| !["--", "|", ">", "<", "&&", "&"].contains(&word.as_str()));
            let ran = squadpost(home.path()).args(words).arg("--help").run();
            assert_eq!(ran.code, Some(0), "{}: {line}\n{}", path.display(), ran.stderr);
            checked += 1;
        }
    }
    assert!(checked > 30, "only {checked} commands were found");
}

#[test]
fn help_starts_with_the_daily_commands_however_it_is_asked_for() {
    let home = tempfile::tempdir().unwrap();
    let help = |words: &[&str]| {
        let ran = squadpost(home.path()).args(words).run();
        ran.stdout + &ran.stderr
    };
    for words in [&["--help"][..], &["-h"], &["help"], &[]] {
        let page = help(words);
        let parts = [
            "Usage:",
            "Every day:",
            "  status ",
            "The team:",
            "  migrate ",
            "--json",
            "Exit status",
        ];
        let places = parts.map(|part| page.find(part));
        assert!(places[0].is_some() && places.is_sorted(), "{page}");
    }
    let page = help(&["issue", "--help"]);
    assert!(page.contains("  create ") && !page.contains("Every day"), "{page}");
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        let kept = heading
            .trim_start_matches('#')
            .trim()
            .chars()
            .filter(|&c| c.is_alphanumeric() || " -_".contains(c));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    for (path, page) in pages() {
        let links = page.split("](").skip(1).filter_map(|rest| rest.split_once(')'));
        for (link, _) in links.filter(|(link, _)| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_heading = |text: String| {
                text.lines().any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            let found = if heading.is_empty() {
                target.exists()
            } else {
                fs::read_to_string(&target).is_ok_and(has_heading)
            };
            assert!(found, "{} links to {link}", path.display());
        }
    }
}
