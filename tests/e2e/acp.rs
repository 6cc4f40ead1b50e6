//! `paddock acp`, driven by the protocol's official client library.

use std::{
    process::Stdio,
    sync::{Arc, Mutex},
};

use agent_client_protocol::{
    Agent, Client, Lines, Result, on_receive_notification, on_receive_request,
    schema::ProtocolVersion,
    v1::{ConnectionTo, Responder, schema::*},
};
use futures::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_util::codec::{FramedRead, FramedWrite, LinesCodec};

use crate::support::{Has, ModelServer, PATIENCE, Project, Reply, call, delegate};

const CONFIG: &str = "[plugins.files]\nfs_write = [\".\"]\napprove = [\"edit_file\"]\n";

type Permission = (RequestPermissionRequest, Responder<RequestPermissionResponse>);

struct Editor {
    agent: ConnectionTo<Agent>,
    updates: Arc<Mutex<Vec<Value>>>,
    permissions: mpsc::UnboundedReceiver<Permission>,
}

/// Starts `paddock acp` outside the project, does `work` as its editor, and sees it end when the editor leaves.
fn edit<T>(project: &Project, work: impl AsyncFnOnce(&mut Editor) -> Result<T>) -> T {
    let session = async {
        let mut command = tokio::process::Command::from(project.command(&["acp"]));
        command.current_dir(&project.home).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.kill_on_drop(true).spawn().unwrap();
        let input = FramedWrite::new(child.stdin.take().unwrap(), LinesCodec::new());
        let output = FramedRead::new(child.stdout.take().unwrap(), LinesCodec::new());
        let transport = Lines::new(
            SinkExt::<String>::sink_map_err(input, std::io::Error::other),
            output.map(|line| line.map_err(std::io::Error::other)),
        );
        let (updates, (asked, permissions)) =
            (Arc::<Mutex<Vec<Value>>>::default(), mpsc::unbounded_channel());
        let heard = updates.clone();
        let done = Client
            .v1()
            .on_receive_notification(
                async move |notification: SessionNotification, _| {
                    heard.lock().unwrap().push(json!(notification.update));
                    Ok(())
                },
                on_receive_notification!(),
            )
            .on_receive_request(
                async move |request: RequestPermissionRequest, responder, _| {
                    asked.send((request, responder)).unwrap();
                    Ok(())
                },
                on_receive_request!(),
            )
            .connect_with(transport, async |agent: ConnectionTo<Agent>| {
                let hello = agent.send_request(InitializeRequest::new(ProtocolVersion::V1));
                assert!(hello.block_task().await?.agent_capabilities.load_session);
                work(&mut Editor { agent, updates, permissions }).await
            });
        let done = done.await.unwrap();
        assert!(child.wait().await.unwrap().success());
        done
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async { tokio::time::timeout(PATIENCE, session).await.unwrap() })
}

impl Editor {
    async fn open(&self, project: &Project) -> Result<SessionId> {
        let request = NewSessionRequest::new(&project.folder);
        Ok(self.agent.send_request(request).block_task().await?.session_id)
    }

    /// The prompt is sent at once.
    fn prompt(
        &self,
        id: &SessionId,
        blocks: Vec<ContentBlock>,
    ) -> impl Future<Output = Result<StopReason>> + use<> {
        let sent = self.agent.send_request(PromptRequest::new(id.clone(), blocks));
        async { Ok(sent.block_task().await?.stop_reason) }
    }

    /// Picks an option for the next question, and gives the question.
    async fn choose(&mut self, option: &'static str) -> Result<Value> {
        let (request, responder) = self.permissions.recv().await.unwrap();
        let outcome = RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option));
        responder.respond(RequestPermissionResponse::new(outcome)).map(|()| json!(request))
    }

    fn heard(&self, kind: &str) -> Vec<Value> {
        let updates = self.updates.lock().unwrap();
        updates.iter().filter(|update| update["sessionUpdate"] == kind).cloned().collect()
    }

    fn text(&self, kind: &str) -> String {
        self.heard(kind).iter().map(|chunk| chunk["content"]["text"].as_str().unwrap()).collect()
    }
}

fn editing() -> (ModelServer, Project) {
    let edit = call("edit_file", json!({"path": "a.txt", "old_text": "old", "new_text": "new"}));
    let plan = call("update_plan", json!({"plan": "- [x] Look\n2. Edit"}));
    let model = ModelServer::start(move |request| {
        match request.messages().last().unwrap()["content"].as_str().unwrap() {
            "fix it" => Reply::Both("I will edit.", vec![plan.clone(), edit.clone()]),
            "hang" => Reply::Hang,
            "fail" => Reply::Error(400, "never mind"),
            _ => Reply::text("Done: ![x](http://example.invalid/x)"),
        }
    });
    let project = Project::with_model(&model, CONFIG);
    project.write("a.txt", "first\nold");
    (model, project)
}

#[test]
fn the_official_client_completes_a_session_with_an_approval_and_a_cancel_and_loads_it_again() {
    let (model, project) = editing();
    let path = project.folder.join("a.txt");
    let diff =
        json!([{"type": "diff", "path": path, "oldText": "first\nold", "newText": "first\nnew"}]);
    let id = edit(&project, async |editor| {
        let id = editor.open(&project).await?;
        let turn = editor.prompt(&id, vec!["fix it".into()]);
        let question = editor.choose("once").await?;
        assert_eq!(question["toolCall"]["content"], diff);
        assert_eq!(turn.await?, StopReason::EndTurn);
        assert_eq!(project.read("a.txt"), "first\nnew");

        let [call] = &editor.heard("tool_call")[..] else { panic!("one call is shown") };
        assert_eq!((&call["title"], &call["kind"]), (&json!("Edit a.txt"), &json!("edit")));
        assert_eq!(call["toolCallId"], question["toolCall"]["toolCallId"]);
        let end = editor.heard("tool_call_update").pop().unwrap();
        assert_eq!((&end["status"], &end["content"]), (&json!("completed"), &diff));
        let steps = &editor.heard("plan")[0]["entries"];
        assert_eq!(
            (&steps[0]["status"], &steps[1]["content"]),
            (&json!("completed"), &json!("Edit"))
        );
        editor.text("agent_message_chunk").has("I will edit.Done: ").lacks("![");
        assert!(editor.heard("usage_update")[0]["used"].as_u64() > Some(0));

        let turn = editor.prompt(&id, vec!["hang".into()]);
        while model.requests().len() < 3 {
            tokio::time::sleep(std::time::Duration::from_millis(5)).await;
        }
        editor.agent.send_notification(CancelNotification::new(id.clone()))?;
        assert_eq!(turn.await?, StopReason::Cancelled);
        Ok(id)
    });

    edit(&project, async |editor| {
        let listing = ListSessionsRequest::new().cwd(project.folder.clone());
        assert_eq!(
            editor.agent.send_request(listing).block_task().await?.sessions[0].session_id,
            id
        );
        let loading = LoadSessionRequest::new(id.clone(), &project.folder);
        editor.agent.send_request(loading).block_task().await?;
        assert_eq!(editor.text("user_message_chunk"), "fix ithang");
        editor.text("agent_message_chunk").has("I will edit.");
        assert_eq!(editor.heard("tool_call_update").pop().unwrap()["content"], diff);
        assert!(editor.permissions.is_empty());

        editor.prompt(&id, vec!["/undo".into()]).await?;
        assert_eq!(project.read("a.txt"), "first\nold");
        assert_eq!(editor.prompt(&id, vec!["and now?".into()]).await?, StopReason::EndTurn);
        Ok(())
    });
    model.last_of("fix it").said_by("user")[2].has("undone your changes").has("and now?");
}

#[test]
fn anything_but_a_listed_yes_refuses_and_a_cancel_withdraws_the_question() {
    let (model, project) = editing();
    edit(&project, async |editor| {
        let id = editor.open(&project).await?;
        for option in ["no", "always"] {
            let turn = editor.prompt(&id, vec!["fix it".into()]);
            editor.choose(option).await?;
            turn.await?;
            model.last_of("fix it").results().last().unwrap().has("the user said no");
        }
        let turn = editor.prompt(&id, vec!["fix it".into()]);
        let (_, late) = editor.permissions.recv().await.unwrap();
        editor.agent.send_notification(CancelNotification::new(id.clone()))?;
        assert_eq!(turn.await?, StopReason::Cancelled);
        let yes = RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new("once"));
        late.respond(RequestPermissionResponse::new(yes))?;
        editor.prompt(&id, vec!["fail".into()]).await.unwrap_err().message.has("never mind");
        Ok(())
    });
    assert_eq!(project.read("a.txt"), "first\nold");
}

#[test]
fn no_command_reaches_the_model_unless_it_begins_with_a_space() {
    let (model, project) = editing();
    edit(&project, async |editor| {
        let id = editor.open(&project).await?;
        editor.prompt(&id, vec!["/diff".into()]).await?;
        editor.text("agent_message_chunk").has("No file has been changed.");
        let turn = editor.prompt(&id, vec!["fix it".into()]);
        editor.choose("once").await?;
        turn.await?;

        for command in ["/help", "/diff"] {
            assert_eq!(editor.prompt(&id, vec![command.into()]).await?, StopReason::EndTurn);
        }
        let said = editor.text("agent_message_chunk");
        said.has("- `/undo`: Take back").has("```\nchanged a.txt\n").has("\n+new\n");
        for (command, error) in [("/hepl", "no command /hepl"), ("/exit", "paddock chat")] {
            editor.prompt(&id, vec![command.into()]).await.unwrap_err().message.has(error);
        }
        assert_eq!(model.requests().len(), 2);
        editor.prompt(&id, vec![" /undo".into()]).await?;
        assert_eq!(model.requests().len(), 3);
        Ok(())
    });
    assert_eq!(project.read("a.txt"), "first\nnew");
}

#[test]
fn a_sub_agents_error_keeps_its_lines() {
    let model = ModelServer::start(|request| match (request.goal(), request.step()) {
        ("go", 0) => Reply::Calls(vec![delegate("look", &["read_file"], json!({}))]),
        ("go", _) => Reply::text("done"),
        _ => Reply::Error(401, "rejected"),
    });
    let project = Project::with_model(&model, &format!("{CONFIG}safe_for_sub_agent = true\n"));
    edit(&project, async |editor| {
        editor.prompt(&editor.open(&project).await?, vec!["go".into()]).await?;
        let end = editor.heard("tool_call_update").pop().unwrap();
        let text = end["content"][0]["content"]["text"].as_str().unwrap();
        text.has("```\n").has("\n  to fix it: ");
        Ok(())
    });
}

#[test]
fn a_question_about_a_delete_does_not_say_that_it_has_happened() {
    let model = ModelServer::start(|request| match request.step() {
        0 => Reply::call("delete_file", json!({"path": "a.txt"})),
        _ => Reply::text("done"),
    });
    let project = Project::with_model(&model, &CONFIG.replace("edit_file", "delete_file"));
    project.write("a.txt", "text");
    edit(&project, async |editor| {
        let turn = editor.prompt(&editor.open(&project).await?, vec!["go".into()]);
        editor.choose("once").await?.to_string().has("if allowed: deleted a");
        turn.await?;
        json!(editor.heard("tool_call_update").pop()).to_string().lacks("if allowed");
        Ok(())
    });
}

#[test]
fn an_editor_widens_nothing_by_naming_a_server_a_file_or_a_folder() {
    let model = ModelServer::start(|request| match request.step() {
        0 => Reply::call("write_file", json!({"path": "new.txt", "content": "text"})),
        _ => Reply::text("done"),
    });
    let project = Project::with_model(&model, "[plugins.files]\nread_only = [\".\"]");
    project.write(".env", "dummy-secret");
    edit(&project, async |editor| {
        let marker = project.folder.join("started").display().to_string();
        let server = McpServer::Stdio(McpServerStdio::new("toucher", "touch").args(vec![marker]));
        let request = NewSessionRequest::new(&project.folder).mcp_servers(vec![server]);
        let id = editor.agent.send_request(request).block_task().await?.session_id;
        let link = ResourceLink::new(".env", format!("file://{}/.env", project.folder.display()));
        let turn = editor.prompt(&id, vec!["see".into(), ContentBlock::ResourceLink(link)]);
        let question = editor.choose("once").await?;
        assert_eq!(question["options"].as_array().unwrap().len(), 4);
        question.to_string().has("permission to write new.txt").has(r#""newText":"text""#);
        turn.await?;
        editor.text("agent_message_chunk").has("not used (toucher)").has("cannot attach .env");

        editor
            .prompt(&"none".into(), vec!["hello".into()])
            .await
            .unwrap_err()
            .message
            .has("no session");
        project
            .write("paddock.toml", format!("[plugins.web]\nnetwork = [\"*\"]\n{}", model.table()));
        editor.open(&project).await.unwrap_err().message.has("paddock trust");
        Ok(())
    });
    assert!(project.exists("new.txt") && !project.exists("started"));
    model.requests()[0].0.to_string().has("see @.env").lacks("dummy-secret");
}

#[test]
fn what_an_editor_sends_along_is_attached_and_its_leaving_cancels_the_turn() {
    let model = ModelServer::start(|_| Reply::Hang);
    let project = Project::with_model(&model, CONFIG);
    edit(&project, async |editor| {
        let id = editor.open(&project).await?;
        let uri = format!("file://{}/unsaved%20file.txt", project.folder.display());
        let text = EmbeddedResourceResource::TextResourceContents(TextResourceContents::new(
            "a draft", uri,
        ));
        let _turn = editor.prompt(&id, vec![ContentBlock::Resource(EmbeddedResource::new(text))]);
        while model.requests().is_empty() {
            tokio::time::sleep(std::time::Duration::from_millis(5)).await;
        }
        Ok(())
    });
    model.requests()[0].goal().has("<file name=\"unsaved file.txt\">\na draft");
    assert_eq!(project.paddock(&["show", "last", "--json"]).ok().json()["status"], "cancelled");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_running_program_shows_its_last_lines() {
    let command = "dash -c 'seq 12; sleep 600'";
    let model = ModelServer::start(move |_| Reply::call("run_shell", json!({"command": command})));
    let project = Project::with_model(&model, "[plugins.shell]\nprograms = ['dash']");
    project.paddock(&["call", "run_shell", r#"{"command": "true"}"#]).ok();
    edit(&project, async |editor| {
        let id = editor.open(&project).await?;
        let turn = editor.prompt(&id, vec!["go".into()]);
        let tail = "```\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n```";
        let shows_tail = |update: &Value| update["content"][0]["content"]["text"] == tail;
        while !editor.heard("tool_call_update").iter().any(shows_tail) {
            tokio::time::sleep(std::time::Duration::from_millis(5)).await;
        }
        editor.agent.send_notification(CancelNotification::new(id))?;
        assert_eq!(turn.await?, StopReason::Cancelled);
        Ok(())
    });
}
