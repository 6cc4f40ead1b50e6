//! A client for an issue tracker. It never sees the token: the host adds that to its requests.

use std::io::{Write, read_to_string};

use wasip2::http::{
    outgoing_handler,
    types::{Fields, IncomingResponse, Method, OutgoingBody, OutgoingRequest, Scheme},
};

wit_bindgen::generate!({ path: "world.wit" });

/// Carries the doc comments, which become the tools' descriptions.
#[unsafe(link_section = "paddock:wit")]
#[used]
static WIT: [u8; include_bytes!("../world.wit").len()] = *include_bytes!("../world.wit");

struct Tracker;

export!(Tracker);

impl Guest for Tracker {
    fn get_issue(project: String, number: u64) -> Result<String, String> {
        fetch(&Method::Get, &format!("/projects/{project}/issues/{number}"), "")
    }

    fn create_issue(project: String, title: String) -> Result<String, String> {
        fetch(&Method::Post, &format!("/projects/{project}/issues"), &title)
    }
}

fn fetch(method: &Method, path: &str, text: &str) -> Result<String, String> {
    let host = std::env::var("TRACKER_HOST").or(Err("set TRACKER_HOST in the plugin's env"))?;
    let response = send(method, &host, path, text).ok_or("the tracker could not be reached")?;
    let body = response.consume().or(Err("the response has no body"))?;
    let stream = body.stream().or(Err("the response has no body"))?;
    let answer = read_to_string(stream).map_err(|error| error.to_string())?;
    match response.status() {
        200..300 => Ok(answer),
        status => Err(format!("the tracker answered {status}: {answer}")),
    }
}

fn send(method: &Method, host: &str, path: &str, text: &str) -> Option<IncomingResponse> {
    let length = ("content-length".to_owned(), text.len().to_string().into_bytes());
    let request = OutgoingRequest::new(Fields::from_list(&[length]).ok()?);
    request.set_method(method).ok()?;
    request.set_scheme(Some(&Scheme::Http)).ok()?;
    request.set_authority(Some(host)).ok()?;
    request.set_path_with_query(Some(path)).ok()?;
    let body = request.body().ok()?;
    let pending = outgoing_handler::handle(request, None).ok()?;
    body.write().ok()?.write_all(text.as_bytes()).ok()?;
    OutgoingBody::finish(body, None).ok()?;
    pending.subscribe().block();
    pending.get()?.ok()?.ok()
}
