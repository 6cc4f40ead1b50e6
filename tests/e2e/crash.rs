//! Kills a run of parallel writers at seeded points.

use std::{fs, thread, time::Duration};

use serde_json::json;

use crate::support::{
    Counter, Has, ModelServer, Project, Reply, Request, call, delegate, wait_until,
};

const CHILDREN: [&str; 3] = ["a", "b", "c"];
const POINTS: u64 = 100;

fn play(request: &Request, site: &str) -> Reply {
    let name = request.goal().lines().next().unwrap();
    let tools = ["write_file", "edit_file", "move_file", "delete_file", "send"];
    Reply::Calls(match (name, request.step()) {
        ("go", 0) => CHILDREN
            .map(|name| delegate(name, &tools, json!({"fs_write": [name, "shared"]})))
            .into(),
        ("go", _) | (_, 2..) => return Reply::text("done"),
        (_, 0) => vec![
            call(
                "write_file",
                json!({"path": format!("{name}/text"), "content": name.repeat(5000)}),
            ),
            call(
                "edit_file",
                json!({"path": "shared", "old_text": format!("<{name}>"), "new_text": format!("<{name}>+")}),
            ),
            call("send", json!({"request": {"method": "POST", "url": format!("{site}/{name}")}})),
        ],
        _ => vec![
            call(
                "move_file",
                json!({"source": format!("{name}/folder"), "destination": format!("{name}/new/place")}),
            ),
            call("delete_file", json!({"path": format!("{name}/image")})),
        ],
    })
}

struct Scene {
    project: Project,
    model: ModelServer,
    site: Counter,
}

impl Scene {
    fn new() -> Self {
        let site = Counter::start();
        let origin = site.origin.clone();
        let config = format!(
            "[plugins.files]\nfs_write = [\".\"]\nsafe_for_sub_agent = true\n\
             [plugins.net]\nsource = \"rogue_net.wasm\"\nnetwork = [\"{origin}\"]\nsafe_for_sub_agent = true"
        );
        let model = ModelServer::start(move |request| play(request, &origin));
        let project = Project::with_model(&model, &config);
        project.write("shared", "<a><b><c>");
        for name in CHILDREN {
            project
                .write(&format!("{name}/text"), "old")
                .write(&format!("{name}/image"), [0, 255, 1]);
            project.write(&format!("{name}/folder/inner"), name);
        }
        Self { project, model, site }
    }

    /// Records in the journal so far.
    fn progress(&self) -> usize {
        let runs = fs::read_dir(self.project.home.join("state/runs")).into_iter().flatten();
        let journals = runs.filter_map(|run| fs::read(run.unwrap().path().join("journal")).ok());
        journals.map(|journal| journal.iter().filter(|byte| **byte == b'\n').count()).sum()
    }
}

fn kill_at_points(seeds: impl Iterator<Item = u64>) {
    let undisturbed = Scene::new();
    undisturbed.project.paddock(&["run", "go"]).ok();
    let files = |project: &Project| {
        let mut files = project.snapshot();
        files.remove(std::path::Path::new("paddock.toml"));
        files
    };
    assert_eq!(undisturbed.project.read("shared"), "<a>+<b>+<c>+");
    assert_eq!(undisturbed.site.count("/a"), 1);

    let mut cut_short = 0;
    for seed in seeds {
        let mut random = fastrand::Rng::with_seed(seed);
        let scene = Scene::new();
        let Scene { project, model, site } = &scene;
        let before = project.snapshot();
        let records = random.usize(3..undisturbed.progress());
        let running = project.start(&["run", "go"]);
        wait_until("the run has got that far", || scene.progress() >= records);
        thread::sleep(Duration::from_micros(random.u64(..3000)));
        cut_short += u64::from(running.kill().code.is_none());

        project.paddock(&["resume", "last"]).ok().stdout.has("done");
        assert!(
            files(project) == files(&undisturbed.project),
            "seed {seed} ended with other files"
        );
        for name in CHILDREN {
            assert!(site.count(&format!("/{name}")) <= 1, "seed {seed} sent twice");
        }
        // Only a request that was in flight at the kill, one for each child at most, is sent again.
        assert!(
            model.requests().len() <= undisturbed.model.requests().len() + CHILDREN.len(),
            "seed {seed}"
        );
        project.paddock(&["undo", "last"]).ok();
        assert!(project.snapshot() == before, "seed {seed} was not undone");
    }
    assert!(cut_short > POINTS / 4, "only {cut_short} kills came before the end");
}

#[test]
fn a_run_killed_anywhere_resumes_to_the_same_end_and_can_be_undone() {
    thread::scope(|scope| {
        for half in 0..2 {
            scope.spawn(move || kill_at_points((half..POINTS).step_by(2)));
        }
    });
}
