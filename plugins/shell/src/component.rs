//! The component's export, and its imports as a [`Host`].

use std::io::Write;
use std::sync::LazyLock;

use paddock::host::types::{More, Part};
use paddock::host::{commands, content_tools, tools};
pub use paddock::host::{modes, reads};
use wasi::keyvalue::store::{self, Bucket};

use crate::host::{Finished, Host, HttpRequest, HttpResponse, Invocation};

wit_bindgen::generate!({
    path: ["../../wit/host", "../../wit/keyvalue", "../../wit/shell"],
    world: "paddock:shell/shell",
    generate_all,
});

#[used]
#[unsafe(link_section = "paddock:wit")]
static WIT: [u8; include_bytes!("../../../wit/shell/shell.wit").len()] =
    *include_bytes!("../../../wit/shell/shell.wit");

#[used]
#[unsafe(link_section = "paddock:manifest")]
static MANIFEST: [u8; include_bytes!("../plugin.toml").len()] = *include_bytes!("../plugin.toml");

const STATE_KEY: &str = "state";
/// The host shows only the end of what a stopped call printed.
const ECHOED_BYTES: usize = 4096;

static BUCKET: LazyLock<Result<Bucket, store::Error>> = LazyLock::new(|| store::open(""));
static WORKSPACE: LazyLock<String> =
    LazyLock::new(|| wasip2::cli::environment::initial_cwd().unwrap_or_else(|| "/".into()));

struct Sandbox;

impl Guest for Sandbox {
    fn run_shell(command: String) -> Result<Content, String> {
        const HINT: &str = "send it to a file in /tmp and read that in parts";
        let mut outcome = crate::run(&Sandbox, &command);
        let is_cut = outcome.left_out > 0;
        if outcome.status != 0 {
            let hint =
                if is_cut { format!("; for all of the output, {HINT}") } else { String::new() };
            outcome.add_line(&format!("[exit status {}{hint}]", outcome.status));
            return Err(outcome.output);
        }
        let reason = || format!("the middle of the output; {HINT}");
        let more = is_cut.then(|| More { reason: reason(), next: None, largest: None });
        Ok(Content { parts: vec![Part::Text(outcome.output)], notes: Vec::new(), more })
    }
}

export!(Sandbox);

impl Host for Sandbox {
    fn workspace(&self) -> String {
        WORKSPACE.clone()
    }

    fn environment(&self) -> Vec<(String, String)> {
        wasip2::cli::environment::get_environment()
    }

    fn echo(&self, output: &[u8]) {
        if !output.is_empty() {
            let mut stdout = std::io::stdout();
            let end = &output[output.len().saturating_sub(ECHOED_BYTES)..];
            let _ = stdout.write_all(end).and_then(|()| stdout.flush());
        }
    }

    fn load_state(&self) -> Option<Vec<u8>> {
        BUCKET.as_ref().ok()?.get(STATE_KEY).ok()?
    }

    fn save_state(&self, state: &[u8]) -> Result<(), String> {
        let bucket = BUCKET.as_ref().map_err(Clone::clone);
        bucket.and_then(|bucket| bucket.set(STATE_KEY, state)).map_err(|error| match error {
            store::Error::Other(cause) => cause,
            _ => "the sandbox keeps no state".into(),
        })
    }

    fn commands(&self) -> Vec<String> {
        commands::names()
    }

    fn run_command(&self, invocation: Invocation) -> Result<Finished, String> {
        let Invocation { name, args, env, cwd, stdin } = invocation;
        let (name, args, stdin) = (name.into(), args.into(), stdin.into());
        let command = commands::Command { name, args, env, cwd, stdin };
        let commands::Output { status, stdout, stderr } = match bashkit::deadline::time_left() {
            // Rounded up, so that the deadline has passed when the command is stopped.
            Some(time) => commands::run_within(&command, time.as_millis() as u64 + 1),
            None => commands::run(&command),
        }?;
        Ok(Finished { status, stdout, stderr })
    }

    fn tools(&self) -> Vec<String> {
        tools::names()
    }

    fn call_tool(&self, name: &str, arguments: &str) -> Result<Finished, String> {
        let content = content_tools::call_whole(name, arguments)?;
        let mut finished = Finished::default();
        for part in content.parts {
            if finished.stdout.last().is_some_and(|last| *last != b'\n') {
                finished.stdout.push(b'\n');
            }
            finished.stdout.extend(match part {
                Part::Text(text) => text.into_bytes(),
                Part::Json(json) => (json + "\n").into_bytes(),
                Part::Bytes(blob) => blob.data,
            });
        }
        let cut = content.more.map(|more| format!("cut: {}", more.reason));
        for note in content.notes.into_iter().chain(cut) {
            finished.stderr.extend(format!("[{note}]\n").bytes());
        }
        Ok(finished)
    }

    fn send(&self, request: HttpRequest) -> Result<HttpResponse, String> {
        let HttpRequest { method, url, headers, body, deadline } = request;
        let headers: Vec<_> = headers.iter().map(|(name, value)| (&**name, &**value)).collect();
        let response = request::send(method, url, &headers, body, deadline)?;
        let (status, headers) = (response.status(), response.headers());
        Ok(HttpResponse { status, headers, body: Box::new(response.body()?) })
    }
}
