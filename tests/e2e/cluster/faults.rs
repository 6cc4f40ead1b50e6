//! A tree of 20 meets a fault. The server, each worker and the sender have a host of their own.

use std::{
    sync::{Arc, Mutex},
    thread::sleep,
    time::Duration,
};

use axum::{Router, http::Uri};
use rustix::process::Signal;
use serde_json::{Value, json};

use super::{
    fixtures::{Gate, name_workers, takeovers, worker_of},
    network::{Host, Network, in_own_network},
    temporal::{Temporal, last_run},
};
use crate::support::{
    Has, ModelServer, Project, Reply, Request, Running, Server, delegate, wait_until,
};

const BUDGET: u64 = 500_000;
/// The root asks twice, and each sub-agent four times.
const REQUESTS: usize = 2 + 20 * 4;

/// Each sub-agent reads its file, posts to the site, edits the file and answers. Until `work`
/// opens, four of them wait for each of those four replies, and four for the site.
struct Tree {
    project: Project,
    model: ModelServer,
    posts: Arc<Mutex<Vec<usize>>>,
    work: Gate,
    /// Holds the root's answer.
    end: Gate,
    temporal: Temporal,
    /// The run's first owner, and the worker that is idle.
    owner: Running,
    _other: Running,
    owners_host: Host,
    servers_host: Host,
    sender: Running,
    _site: Server,
}

fn reply(request: &Request, site: &str, work: &Gate, end: &Gate) -> Reply {
    let Ok(n) = request.goal().lines().next().unwrap().parse::<usize>() else {
        if request.step() == 0 {
            return Reply::Calls(Vec::from_iter((0..20).map(|n| {
                let rights = json!({"fs_write": [format!("notes/{n}")]});
                delegate(&n.to_string(), &["read", "send", "edit"], rights)
            })));
        }
        end.pass();
        let summary = |it: &&str| serde_json::from_str::<Value>(it).unwrap()["summary"].take();
        return Reply::text(Value::from_iter(request.results().iter().map(summary)).to_string());
    };
    if n % 5 == request.step() {
        work.pass();
    }
    let (path, url) = (format!("notes/{n}"), format!("{site}/{n}"));
    match request.step() {
        0 => Reply::call("read", json!({"path": path})),
        1 => Reply::call("send", json!({"request": {"method": "POST", "url": url}})),
        // Made twice, it would leave the word twice.
        2 => Reply::call("edit", json!({"path": path, "old": "note", "new": "edited note"})),
        _ => Reply::text(request.results()[0]),
    }
}

fn start_site(work: &Gate, posts: &Arc<Mutex<Vec<usize>>>) -> Server {
    let (work, posts) = (work.clone(), posts.clone());
    Server::start(Router::new().fallback(async move |uri: Uri| {
        let n = uri.path()[1..].parse().unwrap();
        posts.lock().unwrap().push(n);
        if n % 5 == 4 {
            tokio::task::spawn_blocking(move || work.pass()).await.unwrap();
        }
    }))
}

impl Tree {
    /// Returns once every sub-agent waits.
    fn start(network: &Network) -> Self {
        let (work, end, posts) = (Gate::default(), Gate::default(), Arc::default());
        let site = start_site(&work, &posts);
        let origin = format!("http://{}", network.expose(site.address));
        let given = (origin.clone(), work.clone(), end.clone());
        let model = ModelServer::start(move |request| reply(request, &given.0, &given.1, &given.2));
        let exposed = network.expose(model.address).to_string();
        let project = Project::configured(&format!(
            r#"limits = {{ max_total_tokens = {BUDGET}, max_parallel_requests = 20 }}
            [plugins]
            disk = {{ source = "rogue_files.wasm", fs_write = ["notes"], safe_for_sub_agent = true }}
            [plugins.net]
            source = "rogue_net.wasm"
            network = ["{origin}"]
            safe_for_sub_agent = true
            timeout = "2m"
            {}"#,
            model.table().replace(&model.address.to_string(), &exposed)
        ));
        name_workers(&project);
        for n in 0..20 {
            project.write(&format!("notes/{n}"), format!("private note {n}"));
        }

        let [servers_host, a, b, senders_host] = [2, 3, 4, 5].map(|n| network.add_host(n));
        let temporal = Temporal::on(Some(servers_host), &[]);
        let start = |host: Host, arguments: &[&str]| {
            let command = project.command(&[arguments, &["--cluster", &temporal.address]].concat());
            Running::start(&mut host.command(&command), "")
        };
        let mut workers = [(a, "a.toml"), (b, "b.toml")]
            .map(|(host, config)| (host, start(host, &["worker", "--config", config])));
        workers.iter().for_each(|(_, worker)| drop(worker.wait_for_stderr("waiting for work")));
        let sender = start(senders_host, &["run", "go", "--json"]);
        model.wait_for_requests(1 + 4 * (1 + 2 + 3 + 4 + 2));
        wait_until("twelve have posted", || posts.lock().unwrap().len() == 12);
        if worker_of(&model.requests()[0]) == "b" {
            workers.reverse();
        }
        let [(owners_host, owner), (_, _other)] = workers;
        Self {
            project,
            model,
            posts,
            work,
            end,
            temporal,
            owner,
            _other,
            owners_host,
            servers_host,
            sender,
            _site: site,
        }
    }

    /// Lets the sub-agents finish, and waits until the root asks for its last reply.
    fn finish_work(&self) {
        self.work.open();
        wait_until("the root asks again", || self.model.last_of("go").step() == 1);
    }

    /// Lets the run end, and compares it with a local one.
    fn check(self, expected_takeovers: usize) {
        let Self { project, model, posts, end, temporal, sender, .. } = self;
        end.open();
        let result = sender.finish().ok().json();
        let mut posted = posts.lock().unwrap().clone();
        posted.sort_unstable();
        assert_eq!(posted, Vec::from_iter(0..20));
        assert_eq!(project.read("notes/7"), "private edited note 7");
        // Only the 16 requests that a lost owner had open are sent again.
        let requests = model.requests();
        assert_eq!(takeovers(&project), expected_takeovers);
        assert_eq!(requests.len(), REQUESTS + 16 * expected_takeovers);
        let billed = requests.iter().map(Request::tokens).sum::<u64>();
        let usage = &result["token_usage"];
        assert!(billed <= BUDGET && usage["total"].as_u64().unwrap() <= BUDGET);
        // Of a lost request only an estimate is known.
        let error = usage["input"].as_u64().unwrap().abs_diff(billed);
        assert!(error <= billed / 20 * expected_takeovers as u64, "{usage} for {billed}");

        assert_eq!(project.paddock(&["replay", "last", "--json"]).ok().json(), result);
        assert_eq!(project.paddock(&["show", "last"]).ok().stdout.matches("sub_").count(), 20);
        project.paddock(&["diff", "last"]).ok().stdout.has("private edited note 19");
        temporal.history(&result).has("paddock_attend").lacks("private").lacks("notes/");
        let after = project.snapshot();
        project.paddock(&["undo", "last"]).ok();
        assert!(
            (0..20).all(|n| project.read(&format!("notes/{n}")) == format!("private note {n}"))
        );

        let local = project.paddock(&["run", "go", "--json"]).ok().json();
        assert_eq!(project.snapshot(), after);
        assert_eq!((&result["status"], &result["summary"]), (&local["status"], &local["summary"]));
        assert_eq!(result["artifacts"]["files"], local["artifacts"]["files"]);
        result["summary"].as_str().unwrap().has("private note 0").has("private note 19");
    }

    fn wait_for_takeover(&self) {
        let asked = self.model.requests().len();
        self.model.wait_for_requests(asked + 16);
    }

    /// Waits until a worker has had the time to take the run over, had it wanted to.
    fn wait_for_second_attempt(&self) {
        self.temporal.wait_for_attempt(&last_run(&self.project), 2);
        sleep(Duration::from_secs(2));
    }
}

#[test]
#[ignore = "needs temporal and namespaces"]
fn a_tree_survives_a_killed_worker() {
    in_own_network("cluster::faults::a_tree_survives_a_killed_worker", |network| {
        let tree = Tree::start(network);
        tree.owner.signal(Signal::KILL);
        tree.wait_for_takeover();
        tree.finish_work();
        tree.check(1);
    });
}

#[test]
#[ignore = "needs temporal and namespaces"]
fn a_tree_survives_a_stopped_worker_that_wakes() {
    in_own_network("cluster::faults::a_tree_survives_a_stopped_worker_that_wakes", |network| {
        let tree = Tree::start(network);
        tree.owner.signal(Signal::STOP);
        tree.wait_for_takeover();
        // It wakes to replies that tell it to post and edit.
        tree.finish_work();
        tree.owner.signal(Signal::CONT);
        tree.owner.wait_for_stderr("no longer working on run");
        tree.check(1);
    });
}

#[test]
#[ignore = "needs temporal and namespaces"]
fn a_tree_survives_a_partition_that_heals() {
    in_own_network("cluster::faults::a_tree_survives_a_partition_that_heals", |network| {
        let tree = Tree::start(network);
        tree.owners_host.cut_off_from(tree.servers_host);
        tree.wait_for_second_attempt();
        tree.finish_work();
        tree.owners_host.reconnect();
        // Long enough for the owner to hear that Temporal has given up on it.
        sleep(Duration::from_secs(4));
        tree.check(0);
    });
}

#[test]
#[ignore = "needs temporal and namespaces"]
fn a_tree_survives_an_owner_that_is_cut_off_and_then_killed() {
    let name = "cluster::faults::a_tree_survives_an_owner_that_is_cut_off_and_then_killed";
    in_own_network(name, |network| {
        let tree = Tree::start(network);
        tree.owners_host.cut_off_from(tree.servers_host);
        tree.wait_for_second_attempt();
        tree.owner.signal(Signal::KILL);
        tree.wait_for_takeover();
        tree.finish_work();
        tree.check(1);
    });
}

#[test]
#[ignore = "needs temporal and namespaces"]
fn a_tree_survives_a_server_restart() {
    in_own_network("cluster::faults::a_tree_survives_a_server_restart", |network| {
        let mut tree = Tree::start(network);
        tree.temporal.kill();
        // Longer than Temporal waits for a heartbeat.
        sleep(Duration::from_secs(4));
        tree.temporal.restart();
        tree.wait_for_second_attempt();
        tree.finish_work();
        tree.check(0);
    });
}
