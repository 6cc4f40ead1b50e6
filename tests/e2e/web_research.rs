//! examples/web-research, with its site served from here on a free port.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    sync::mpsc,
    thread,
};

use crate::support::{Has, Project};

const TOKEN: &str = "tide-table-demo-token";

/// Does what site/serve.py does. Returns its address, and each request's `Authorization`.
fn serve(page: String) -> (String, mpsc::Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let (sender, received) = mpsc::channel();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let header = head.iter().find_map(|line| line.strip_prefix("authorization: "));
            let header = header.unwrap_or_default();
            sender.send(header.to_owned()).unwrap();
            let body = page.replace("AUTHORIZATION", header);
            write!(stream, "HTTP/1.0 200 OK\r\ncontent-type: text/html\r\n\r\n{body}").unwrap();
        }
    });
    (address, received)
}

#[test]
fn one_sub_agent_gets_the_page_its_sibling_is_refused_and_the_secret_shows_nowhere() {
    let project = Project::example("web-research").with_variable("SITE_TOKEN", TOKEN);
    let (address, received) = serve(project.read("site/tides.html"));
    for file in ["paddock.toml", "replies.toml"] {
        project.write(file, project.read(file).replace("127.0.0.1:8765", &address));
    }
    let options = ["--config", "paddock.toml", "--json", "--events", "events.jsonl"];
    let run = project.paddock(&[&["run", "When is high tide?"], &options[..]].concat()).ok();

    let result = run.json();
    let (granted, sibling) = result["summary"].as_str().unwrap().split_once("Its sibling").unwrap();
    granted.has("| High | 06:10 | 4.2 m |").has("Signed in with `****");
    sibling.has(&format!("denied: web.fetch_url may not reach GET http://{address}/tides"));
    sibling.lacks("06:10");
    assert_eq!(received.try_iter().collect::<Vec<_>>(), [format!("Bearer {TOKEN}")]);

    let events = project.read("events.jsonl");
    events.has("capability.denied").lacks(TOKEN);
    run.stdout.lacks(TOKEN);
    run.stderr.lacks(TOKEN);
    let files: Vec<_> = project.state().into_values().filter_map(|(_, content)| content).collect();
    String::from_utf8_lossy(&files.concat()).has("06:10").lacks(TOKEN);
}
