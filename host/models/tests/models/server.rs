//! An HTTP server that controls each byte that it sends.

use std::{
    collections::{HashMap, VecDeque},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
};

#[derive(Clone, Default)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    /// Each is one HTTP chunk, which the client reads by itself.
    pub pieces: Vec<Vec<u8>>,
    pub ending: Ending,
}

#[derive(Clone, Copy, Default)]
pub enum Ending {
    #[default]
    Clean,
    /// Closes the connection without sending anything.
    HangUp,
    Reset,
    Silence,
    /// Sends the pieces for ever, with this pause.
    Repeat(Duration),
}

impl Response {
    pub fn new(status: u16, body: impl ToString) -> Self {
        Self { status, pieces: vec![body.to_string().into_bytes()], ..Self::default() }
    }

    pub fn events(events: &[Value]) -> Self {
        let data = |event: &Value| event.as_str().map_or(event.to_string(), str::to_owned);
        Self::new(200, events.iter().map(|e| format!("data: {}\n\n", data(e))).collect::<String>())
    }

    /// A chat completion made of these deltas.
    pub fn chat(deltas: &[Value], finish_reason: &str) -> Self {
        let mut events: Vec<_> =
            deltas.iter().map(|d| json!({"choices": [{"delta": d}]})).collect();
        events.push(json!({"choices": [{"delta": {}, "finish_reason": finish_reason}]}));
        events.push(json!("[DONE]"));
        Self::events(&events)
    }

    /// A whole reply that all three protocols can read.
    pub fn saying(text: &str) -> Self {
        let body = json!({
            "choices": [{"message": {"content": text}}],
            "output": [{"type": "message", "content": [{"text": text}]}],
            "content": [{"type": "text", "text": text}],
        });
        Self::new(200, body)
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    pub fn then(self, ending: Ending) -> Self {
        Self { ending, ..self }
    }

    pub fn split(self, mut size: impl FnMut() -> usize) -> Self {
        let whole = self.pieces.concat();
        let (mut rest, mut pieces) = (whole.as_slice(), Vec::new());
        while !rest.is_empty() {
            let (piece, tail) = rest.split_at(size().min(rest.len()));
            pieces.push(piece.to_vec());
            rest = tail;
        }
        Self { pieces, ..self }
    }
}

#[derive(Clone)]
pub struct Seen {
    pub target: String,
    pub headers: HashMap<String, String>,
    pub body: Value,
    pub connection: usize,
    pub at: Instant,
}

#[derive(Default)]
struct State {
    queue: VecDeque<Response>,
    seen: Vec<Seen>,
}

/// Plays its responses in order, and then says "ok" to everything.
pub struct Server {
    pub origin: String,
    state: Arc<Mutex<State>>,
}

impl Server {
    pub async fn start(responses: impl IntoIterator<Item = Response>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let server = Self { origin, state: Arc::default() };
        responses.into_iter().for_each(|response| server.push(response));
        let state = server.state.clone();
        tokio::spawn(async move {
            for connection in 0.. {
                let (socket, _) = listener.accept().await.unwrap();
                tokio::spawn(serve(socket, connection, state.clone()));
            }
        });
        server
    }

    pub fn push(&self, response: Response) {
        self.state.lock().unwrap().queue.push_back(response);
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.state.lock().unwrap().seen.clone()
    }

    pub fn last(&self) -> Seen {
        self.state.lock().unwrap().seen.last().unwrap().clone()
    }
}

async fn serve(socket: TcpStream, connection: usize, state: Arc<Mutex<State>>) -> Option<()> {
    socket.set_nodelay(true).ok()?;
    let mut socket = BufReader::new(socket);
    loop {
        let seen = read_request(&mut socket, connection).await?;
        let response = {
            let mut state = state.lock().unwrap();
            state.seen.push(seen);
            state.queue.pop_front().unwrap_or_else(|| Response::saying("ok"))
        };
        if matches!(response.ending, Ending::HangUp) {
            return None;
        }
        let mut head = format!("HTTP/1.1 {} X\r\ntransfer-encoding: chunked\r\n", response.status);
        head.extend(response.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
        let mut body = Vec::new();
        for piece in response.pieces.iter().filter(|piece| !piece.is_empty()) {
            body.extend([format!("{:x}\r\n", piece.len()).as_bytes(), piece, b"\r\n"].concat());
        }
        socket.write_all(&[head.as_bytes(), b"\r\n", &body].concat()).await.ok()?;
        match response.ending {
            Ending::Clean => socket.write_all(b"0\r\n\r\n").await.ok()?,
            Ending::HangUp | Ending::Reset => return None,
            Ending::Silence => std::future::pending().await,
            Ending::Repeat(pause) => loop {
                tokio::time::sleep(pause).await;
                socket.write_all(&body).await.ok()?;
            },
        }
    }
}

async fn read_request(socket: &mut BufReader<TcpStream>, connection: usize) -> Option<Seen> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        socket.read_line(&mut head).await.ok().filter(|read| *read > 0)?;
    }
    let headers: HashMap<_, _> = (head.lines().filter_map(|line| line.split_once(": ")))
        .map(|(name, value)| (name.to_lowercase(), value.to_owned()))
        .collect();
    let mut body = vec![0; headers["content-length"].parse().unwrap()];
    socket.read_exact(&mut body).await.ok()?;
    let (target, body) = (head.split(' ').nth(1)?.into(), serde_json::from_slice(&body).unwrap());
    Some(Seen { target, headers, body, connection, at: Instant::now() })
}
