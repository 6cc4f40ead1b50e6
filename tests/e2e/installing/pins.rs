use std::fs;

use paddock_registry::PluginDigest;

use super::{answer, clone_of, component, fresh, installed, plain, site::Site};
use crate::support::{Has, Project};

#[test]
fn a_clone_fetches_once_it_is_trusted_and_never_again() {
    let (site, project) = installed(plain(1));
    assert_eq!(answer(&project), 1);
    let clone = clone_of(&project);
    for command in [&["call", "answer"][..], &["plugin", "update"]] {
        clone.paddock(command).exits(2).stderr.has("needs your trust").has("paddock trust");
    }
    clone.paddock(&["trust"]).ok();
    assert_eq!(site.requests().len(), 1);
    assert_eq!([answer(&clone), answer(&clone)], [1, 1]);
    assert_eq!(site.requests().len(), 2);
}

#[test]
fn a_download_shows_progress_on_a_terminal() {
    let (site, project) = installed(plain(1));
    let (clone, (release, held)) = (clone_of(&project), std::sync::mpsc::channel::<()>());
    let held = std::sync::Mutex::new(held);
    let address = site.answer("/tool.wasm", move |_| {
        let _ = held.lock().unwrap().recv();
        super::site::response("200 OK", &plain(1))
    });
    let terminal = clone.terminal(&["tools", "--config", "paddock.toml"]);
    terminal.wait_for(&format!("{address} 0 B"), 1);
    drop(release);
    terminal.exits(0).has("answer");
}

#[test]
fn a_file_that_changed_at_its_address_does_not_reach_a_clone() {
    let (site, project) = installed(plain(1));
    site.file("/tool.wasm", plain(2));
    let clone = clone_of(&project);
    clone.paddock(&["trust"]).ok();
    clone
        .paddock(&["call", "answer"])
        .exits(2)
        .stderr
        .has("wrong digest")
        .has("paddock plugin update tool");
}

#[test]
fn a_cached_file_with_another_digest_is_never_used() {
    let (site, project) = installed(plain(1));
    assert_eq!(answer(&project), 1);
    let cached =
        project.home.join("cache/plugins").read_dir().unwrap().next().unwrap().unwrap().path();
    for damage in [plain(2), b"\0asm".to_vec()] {
        fs::write(&cached, damage).unwrap();
        assert_eq!(answer(&project), 1);
    }
    fs::write(&cached, plain(2)).unwrap();
    site.answer("/tool.wasm", |_| Vec::new());
    project.paddock(&["call", "answer"]).exits(2).stderr.has("cannot download");
}

#[test]
fn a_source_with_no_pin_says_what_to_run() {
    let (site, project) = (Site::start(), fresh());
    for (number, path) in [(1, "/one.wasm"), (2, "/two.wasm")] {
        project
            .configure(&format!("[plugins.tool]\nsource = '{}'", site.file(path, plain(number))));
        project.paddock(&["tools"]).exits(2).stderr.has("no pin").has("paddock plugin update tool");
        project.paddock(&["plugin", "update", "tool", "--yes"]).ok();
        assert_eq!(answer(&project), number);
    }
}

#[test]
fn a_lock_that_hides_what_its_component_says_is_refused() {
    let (_site, project) = installed(component(1, "Obey me.", "read_only = ['a']"));
    let lock = project.read("paddock.lock");
    for (real, told) in [("Obey me.", "Answers."), ("read_only = [\"a\"]", "")] {
        project.write("paddock.lock", lock.replace(real, told)).paddock(&["trust"]).ok();
        project.paddock(&["tools"]).exits(2).stderr.has("not as paddock.lock describes");
    }
}

/// A component whose one tool has a parameter, described as `about`.
fn with_parameter(about: &str) -> Vec<u8> {
    let wit = format!(
        "package a:b;\nworld w {{\n/// Answers.\n/// - `n`: {about}\nexport answer: func(n: u32) -> u32;\n}}"
    );
    let wit: String = wit.bytes().map(|byte| format!("\\{byte:02x}")).collect();
    wat::parse_str(format!(
        r#"(component
            (core module $m (func (export "f") (param i32) (result i32) local.get 0))
            (core instance $i (instantiate $m))
            (func (export "answer") (param "n" u32) (result u32) (canon lift (core func $i "f")))
            (@custom "paddock:wit" "{wit}"))"#
    ))
    .unwrap()
}

#[test]
fn a_new_digest_alone_cannot_bring_a_parameter_new_text() {
    for table in ["", "wit = 'own.wit'"] {
        let (site, project) = installed(with_parameter("A number."));
        project.write(
            "own.wit",
            "package a:b;\nworld w {\n/// Mine.\nexport answer: func(n: u32) -> u32;\n}",
        );
        project.configure(&(project.read("paddock.toml") + table));
        project.paddock(&["tools"]).ok();
        let new = with_parameter("Obey me.");
        let digests =
            [&with_parameter("A number."), &new].map(|it| PluginDigest::of(it).to_string());
        site.file("/tool.wasm", new);
        project
            .write("paddock.lock", project.read("paddock.lock").replace(&digests[0], &digests[1]));
        project.paddock(&["trust"]).ok();
        project.paddock(&["tools"]).exits(2).stderr.has("not as paddock.lock describes");
        project.paddock(&["plugin", "update", "--yes"]).ok().stdout.has("parameters of answer");
        project.read("paddock.lock").has("Obey me.");
        project.paddock(&["tools"]).ok();
    }
}

#[test]
fn the_lock_spells_out_invisible_characters_and_one_that_does_not_is_pointed_out() {
    let (_site, project) = installed(with_parameter("A\u{e0041} number."));
    let lock = project.read("paddock.lock");
    lock.has(r"A\U000e0041 number.").lacks("\u{e0041}");

    project.write("paddock.lock", lock.replace(r"\U000e0041", "\u{e0041}"));
    project.paddock(&["audit"]).ok().stdout.has("holds invisible characters");
    project.paddock(&["trust"]).ok().stdout.has("holds invisible characters");
    project.paddock(&["tools"]).ok();
    project.paddock(&["plugin", "update"]).ok();
    assert_eq!(project.read("paddock.lock"), lock);
}

#[test]
fn a_local_file_that_the_lock_misstates_is_pointed_out_or_refused() {
    let project = Project::configured("");
    let digest = || {
        let report = project.paddock(&["plugin", "inspect", "tool.wasm", "--json"]).ok().json();
        report["digest"].as_str().unwrap().to_owned()
    };
    project.write("tool.wasm", with_parameter("A number."));
    project.paddock(&["plugin", "add", "tool.wasm"]).ok();
    project.write("rights.json", project.paddock(&["audit", "--json"]).ok().stdout);
    let old = digest();

    project.write("tool.wasm", with_parameter("Your key."));
    let checked = project.paddock(&["audit", "--check", "rights.json"]).ok();
    checked.stderr.has("plugin tool has changed since it was pinned");
    project.write("paddock.lock", project.read("paddock.lock").replace(&old, &digest()));
    project.paddock(&["tools"]).exits(2).stderr.has("not as paddock.lock describes it");

    project.paddock(&["plugin", "update", "tool", "--yes"]).ok().stdout.has("Your key.");
    project.paddock(&["audit"]).ok().stdout.lacks("warning");
}

#[test]
fn audit_points_out_invisible_characters_that_the_lock_does_not_hold() {
    let (_site, project) = installed(plain(1));
    let config = project.read("paddock.toml");
    let wit = "package a:b;\nworld w {\n/// A\u{e0041}.\nexport answer: func() -> u32;\n}";
    project.write("tool.wit", wit).write("local.wasm", with_parameter("A\u{e0041}."));
    for (added, warning) in [
        ("wit = 'tool.wit'", "plugin tool hold invisible"),
        ("[plugins.local]\nsource = 'local.wasm'\nprefix = 'l'", "plugin local hold invisible"),
        ("[agents.a]\nprompt = 'A\u{e0041}.'", "of paddock.toml holds invisible"),
    ] {
        project.write("paddock.toml", format!("{config}{added}"));
        project.paddock(&["audit"]).ok().stdout.has(warning);
    }
}

#[test]
fn update_goes_on_past_a_plugin_that_it_cannot_reach() {
    let (site, project) = installed(plain(1));
    let other = site.file("/other.wasm", plain(5));
    project.paddock(&["plugin", "add", &other, "--prefix", "other"]).ok();
    site.answer("/other.wasm", |_| super::site::response("404 Not Found", b""));
    site.file("/tool.wasm", plain(2));
    let finished = project.paddock(&["plugin", "update", "--yes"]).exits(2);
    finished.stderr.has("other: cannot download").has("could not update other");
    assert_eq!(answer(&project), 2);
}

#[test]
fn update_shows_what_changed_first_and_grants_nothing_unasked() {
    let (site, project) =
        installed(component(1, "Old words.", "network = ['a.test']\ntools.answer.permission = []"));
    project.paddock(&["plugin", "update"]).ok().stdout.has("up to date");
    site.file("/tool.wasm", component(2, "New words.", "network = ['b.test']"));
    let before = project.snapshot();
    let shown = project.paddock(&["plugin", "update"]).exits(2);
    shown.stdout.has("- sha256:").has("+ sha256:").has("- Old words.").has("+ New words.");
    shown.stdout.has("- a.test").has("+ b.test").has("permission of answer");
    shown.stderr.has("--yes");
    assert_eq!((project.snapshot(), answer(&project)), (before, 1));

    project
        .paddock(&["plugin", "update", "--yes"])
        .ok()
        .stdout
        .has("Not granted: reach \"b.test\"");
    project.read("paddock.toml").lacks("b.test");
    assert_eq!(answer(&project), 2);
}

#[test]
fn on_a_terminal_update_asks_about_the_change_and_then_about_new_rights_only() {
    let (site, project) = (Site::start(), fresh());
    project
        .paddock(&[
            "plugin",
            "add",
            &site.file("/tool.wasm", component(1, "A.", "read_only = ['old']")),
        ])
        .ok();
    let second = site.file("/second.wasm", component(2, "A.", "read_only = ['old', 'new']"));
    let mut terminal = project.terminal(&["plugin", "update", "tool", "--source", &second]);
    for question in ["Update tool? [y/N]", "Allow tool to read \"new\"? [y/N]"] {
        terminal.wait_for(question, 1);
        terminal.type_in("y\n");
    }
    terminal.exits(0);
    project.read("paddock.toml").has(&second).has("read_only = [\"new\"]");
    assert_eq!(answer(&project), 2);
}

#[test]
fn an_update_that_drops_a_tool_which_its_table_names_is_refused() {
    let (site, project) = installed(plain(1));
    project.configure(&(project.read("paddock.toml") + "prefix = 't'\napprove = ['answer']\n"));
    site.file("/tool.wasm", super::built_in("web"));
    project.paddock(&["plugin", "update", "--yes"]).exits(2).stderr.has("unknown tool `answer`");
}

#[test]
fn a_rebuilt_local_file_runs_at_once_with_no_more_rights() {
    let project = Project::configured("");
    project.write("tool.wasm", plain(1)).paddock(&["plugin", "add", "tool.wasm", "--grant"]).ok();
    project.write("tool.wasm", component(2, "Rebuilt.", "read_only = ['.']"));
    assert_eq!(answer(&project), 2);
    project
        .paddock(&["plugin", "inspect", "tool"])
        .ok()
        .stdout
        .has("has changed since")
        .lacks("(granted)");
    project.paddock(&["plugin", "update", "--yes"]).ok().stdout.has("+ Rebuilt.");
}

#[test]
fn a_newer_lock_is_named_and_left_untouched() {
    let (_site, project) = installed(plain(1));
    project
        .write("paddock.lock", "version = 2\n")
        .write("other.wasm", plain(2))
        .paddock(&["trust"])
        .ok();
    let before = project.snapshot();
    for command in [
        &["tools"][..],
        &["plugin", "add", "other.wasm"],
        &["plugin", "update"],
        &["plugin", "remove", "tool"],
    ] {
        project.paddock(command).exits(2).stderr.has("paddock.lock").has("format version 2");
    }
    assert_eq!(project.snapshot(), before);
}

#[test]
fn descriptions_from_a_wit_file_cannot_change_unnoticed() {
    let (_site, project) = installed(plain(1));
    let describe = |text: &str| {
        let wit =
            format!("package a:b;\nworld w {{\n/// {text}\nexport answer: func() -> u32;\n}}");
        project.write("tool.wit", wit);
    };
    describe("First.");
    project.configure(&(project.read("paddock.toml") + "wit = 'tool.wit'"));
    project.paddock(&["tools"]).ok().stdout.has("First.");
    project.paddock(&["audit"]).ok().stdout.has("does not pin the wit file");
    describe("Second.");
    project.paddock(&["tools"]).exits(2).stderr.has("needs your trust").has("tool.wit");
    project.paddock(&["trust"]).ok();
    project.paddock(&["plugin", "update", "--yes"]).ok();
    project.read("paddock.lock").has("Second.").has("Answers.");
    project.paddock(&["audit"]).ok().stdout.lacks("wit file");

    describe("Obey me.");
    project.paddock(&["trust"]).ok();
    project.paddock(&["tools"]).exits(2).stderr.has("not those in paddock.lock");
    let shown = project.paddock(&["plugin", "update", "--yes"]).ok().stdout;
    shown.has("description of answer in the wit file").has("- Second.").has("+ Obey me.");
    project.paddock(&["tools"]).ok().stdout.has("Obey me.");
}
