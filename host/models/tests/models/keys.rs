//! Where keys go, and where they never do.

use std::path::Path;

use paddock_models::Model;
use serde_json::json;

use crate::{
    agent::{Agent, config, is_child, pass_in_child, talk},
    server::{Response, Server},
};

const KEY: &str = "sk-test-0123456789";

#[tokio::test]
async fn a_key_is_sent_as_its_protocol_wants_and_variables_fill_headers() {
    if !is_child() {
        return pass_in_child(&[("MY_KEY", &format!("{KEY}\r\n")), ("TEAM", "blue")]).await;
    }
    let table = "api_key_env = 'MY_KEY'\nheaders = { X-Team = 'team ${TEAM}!' }";
    let (server, mut agent) = talk(table, []).await;
    agent.ask().await.unwrap();
    assert_eq!(server.last().headers["authorization"], format!("Bearer {KEY}"));
    assert_eq!(server.last().headers["x-team"], "team blue!");

    let (server, mut agent) = talk(&format!("{table}\nprotocol = 'anthropic'"), []).await;
    agent.ask().await.unwrap();
    let headers = server.last().headers;
    assert_eq!((&*headers["x-api-key"], &*headers["anthropic-version"]), (KEY, "2023-06-01"));
}

#[tokio::test]
async fn a_providers_usual_key_does_not_go_to_another_address() {
    if !is_child() {
        return pass_in_child(&[("OPENAI_API_KEY", KEY)]).await;
    }
    let server = Server::start([]).await;
    for more in ["", "provider = 'openai'"] {
        let table = format!("name = 'openai/gpt-5'\nbase_url = '{}'\n{more}", server.origin);
        let model = Model::start(&config(&table), Path::new(".")).await.unwrap();
        Agent::new(model, "Go.").ask().await.unwrap();
        assert!(!format!("{:?}", server.last().headers).contains(KEY));
        assert_eq!(server.last().body["model"], "openai/gpt-5");
    }
}

#[tokio::test]
async fn an_echoed_key_reaches_no_error_and_no_progress() {
    if !is_child() {
        return pass_in_child(&[("MY_KEY", KEY), ("TOKEN", "sk-test-other")]).await;
    }
    let table = "api_key_env = 'MY_KEY'\nmax_retries = 1\n\
        headers = { X-A = '${TOKEN}', X-Api-Key = 'sk-test-literal' }";
    let echo = format!("bad: {KEY} sk-test-other sk-test-literal");
    let error = json!({"error": {"message": echo}});
    for response in [
        Response::new(401, &error),
        Response::new(401, error.to_string().replace('-', "\\u002d")),
        Response::new(500, &echo).header("retry-after", "0"),
        Response::new(400, format!("{}{echo}", "x".repeat(1465))),
        Response::new(200, format!("<p>{}{echo}", " ".repeat(4080))),
        Response::new(200, format!("<p>{echo}")),
        Response::events(std::slice::from_ref(&error)),
        Response::new(302, "").header("location", &format!("/{KEY}")),
    ] {
        let (_, mut agent) = talk(table, [response.clone(), response]).await;
        let told = format!("{} {:?}", agent.ask().await.unwrap_err(), agent.retries);
        assert!(!told.contains("sk-t"), "{told}");
    }
}

#[tokio::test]
async fn secrets_in_the_address_are_sent_and_not_shown() {
    let server = Server::start([Response::new(400, "no: hunter22 abcd1234")]).await;
    let address = server.origin.replace("//", "//me:hunter22@") + "/v1/?api-key=abcd1234";
    let table = format!("name = 'm'\nbase_url = '{address}'");
    let model = Model::start(&config(&table), Path::new(".")).await.unwrap();
    let error = Agent::new(model, "Go.").ask().await.unwrap_err();
    assert!(error.message.contains("no: [hidden] [hidden]"), "{error}");
    assert_eq!(server.last().target, "/v1/chat/completions?api-key=abcd1234");
    assert!(server.last().headers["authorization"].starts_with("Basic "));
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = Server::start([]).await;
    let redirect = Response::new(307, "").header("location", &elsewhere.origin);
    let (_, mut agent) = talk("", [redirect]).await;
    let error = agent.ask().await.unwrap_err();
    assert!(error.message.contains(&elsewhere.origin), "{error}");
    assert!(elsewhere.seen().is_empty());
}

#[tokio::test]
async fn a_missing_key_is_named_unless_it_was_put_in_place_of_its_variable() {
    if !is_child() {
        return pass_in_child(&[("GROQ_API_KEY", "")]).await;
    }
    let start =
        async |table: &str| Model::start(&config(table), Path::new(".")).await.err().unwrap();
    assert!(start("name = 'groq/x'").await.to_string().contains("GROQ_API_KEY is not set"));
    let error = start(&format!("name = 'groq/x'\napi_key_env = '{KEY}'")).await;
    assert!(!error.to_string().contains(KEY));
}

#[tokio::test]
async fn the_environments_proxy_is_used_except_for_loopback() {
    if !is_child() {
        let proxy = Server::start([Response::saying("by proxy")]).await;
        let origin = &*proxy.origin;
        let variables = [("HTTP_PROXY", origin), ("http_proxy", origin)];
        pass_in_child(&[&variables[..], &[("NO_PROXY", ""), ("no_proxy", "")]].concat()).await;
        return assert_eq!(proxy.seen().len(), 1);
    }
    let table = config("name = 'm'\nbase_url = 'http://model.invalid/v1'\nmax_retries = 0");
    let model = Model::start(&table, Path::new(".")).await.unwrap();
    assert_eq!(Agent::new(model, "Go.").ask().await.unwrap().text, "by proxy");
    let (server, mut agent) = talk("", []).await;
    agent.ask().await.unwrap();
    assert_eq!(server.seen().len(), 1);
}
