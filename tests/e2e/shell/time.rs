//! `timeout`, and the time limits and retries of `curl`.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use axum::Router;
use axum::http::StatusCode;
use axum::routing::get;

use super::{CONFIG, Shell};
use crate::support::{Has, Server};

#[test]
fn timeout_stops_a_busy_loop_and_python() {
    let others =
        "[plugins.python]\nlike = 'files'\n[plugins.waiter]\nsource = \"rogue_limits.wasm\"";
    let mut shell = Shell::configured(&format!("{CONFIG}{others}"));
    shell.prints(&[
        ("timeout 0.2 bash -c 'while :; do :; done'; echo $?", "124\n"),
        ("timeout 0.2 python3 -c 'while True: pass'; echo $?", "124\n"),
        ("timeout 100 timeout 0.2 python3 -c 'import time; time.sleep(999)'; echo $?", "124\n"),
        ("timeout 100 python3 -c 'print(1)'; timeout 0 python3 -c 'print(2)'", "1\n2\n"),
    ]);
    let writing = "timeout 5 python3 -c 'open(\"half\", \"w\").close()\nwhile True: pass'";
    shell.fails(writing).has("nothing was kept").has("its time ran out");
    assert!(!shell.project.exists("half"));

    // The tool has the line's transaction when the time runs out.
    shell.ok("echo 'from paddock import tools; tools.sleep(millis=20000)' > nested.py");
    shell.fails("echo > before; timeout 2 python3 nested.py").has("nothing was kept");
    assert!(!shell.project.exists("before"));
}

#[test]
fn timeout_stops_awk_and_jq_and_the_next_ones_run() {
    let mut shell = Shell::new();
    for endless in [
        "awk 'BEGIN { while (1); }'",
        "awk 'BEGIN { system(\"true\"); for (;;) x++ }'",
        "awk 'function f(n) { return n ? f(n-1) + f(n-1) : 1 } BEGIN { f(60) }'",
        "jq -n 'until(false; .)'",
        "jq -n 'def f: f; f'",
        "jq -n 'last(range(1e18))'",
        "jq -n 'last(repeat(try error catch 1))'",
    ] {
        let command = format!("timeout 0.1 {endless}; echo $?; jq -n 1+1 | awk '{{ print }}'");
        assert_eq!(shell.ok(&command), "124\n2\n", "{endless}");
    }
}

#[test]
fn curl_gives_up_in_time_and_retries() {
    static ASKED: AtomicUsize = AtomicUsize::new(0);
    let busy_once = || async {
        match ASKED.fetch_add(1, Relaxed) {
            0 => (StatusCode::SERVICE_UNAVAILABLE, "busy"),
            _ => (StatusCode::OK, "ready"),
        }
    };
    let routes = Router::new().route("/never", get(std::future::pending::<()>));
    let server = Server::start(routes.route("/busy", get(busy_once)));
    let origin = format!("http://{}", server.address);
    let mut shell = Shell::configured(&format!("{CONFIG}network = ['{origin}']"));
    shell.fails(&format!("curl -s -m 0.2 {origin}/never")).has("exit status 28");
    shell.fails(&format!("timeout 0.2 curl -s {origin}/never")).has("exit status 124");
    assert_eq!(shell.ok(&format!("curl -s --retry 2 {origin}/busy")), "ready");
    assert_eq!(ASKED.load(Relaxed), 2);
}
