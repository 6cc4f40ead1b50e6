//! A loopback server that answers with exactly the bytes it is given.

use std::{
    collections::HashMap,
    io::{self, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use rustls::{ServerConfig, ServerConnection, StreamOwned, pki_types::PrivateKeyDer};
use tempfile::NamedTempFile;

type Answer = Arc<dyn Fn(&str) -> Vec<u8> + Send + Sync>;

/// Speaks HTTP and HTTPS on one port, and as a proxy it leads every tunnel to itself.
pub struct Site {
    pub host: String,
    pub certificate: NamedTempFile,
    shared: Arc<Shared>,
}

struct Shared {
    tls: Arc<ServerConfig>,
    answers: Mutex<HashMap<String, Answer>>,
    requests: Mutex<Vec<String>>,
}

/// `head` is a status, and perhaps headers.
pub fn response(head: &str, body: &[u8]) -> Vec<u8> {
    [
        format!("HTTP/1.1 {head}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.len())
            .as_bytes(),
        body,
    ]
    .concat()
}

impl Site {
    pub fn start() -> Self {
        let made =
            rcgen::generate_simple_self_signed(["site.test".into(), "127.0.0.1".into()]).unwrap();
        let certificate = NamedTempFile::new().unwrap();
        std::fs::write(&certificate, made.cert.pem()).unwrap();
        let tls = ServerConfig::builder_with_provider(
            rustls::crypto::aws_lc_rs::default_provider().into(),
        );
        let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
        let tls = tls.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let tls = Arc::new(tls.with_single_cert(vec![made.cert.der().clone()], key).unwrap());

        let shared =
            Arc::new(Shared { tls, answers: Mutex::default(), requests: Mutex::default() });
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (host, server) = (listener.local_addr().unwrap().to_string(), shared.clone());
        thread::spawn(move || {
            listener.incoming().flatten().for_each(|stream| drop(server.serve(stream)))
        });
        Self { host, certificate, shared }
    }

    /// Answers requests for `path`, given the whole request, and returns its address.
    pub fn answer(
        &self,
        path: &str,
        answer: impl Fn(&str) -> Vec<u8> + Send + Sync + 'static,
    ) -> String {
        self.shared.answers.lock().unwrap().insert(path.to_owned(), Arc::new(answer));
        format!("http://{}{path}", self.host)
    }

    pub fn file(&self, path: &str, body: Vec<u8>) -> String {
        self.answer(path, move |_| response("200 OK", &body))
    }

    pub fn requests(&self) -> Vec<String> {
        self.shared.requests.lock().unwrap().clone()
    }
}

impl Shared {
    fn serve(&self, mut stream: TcpStream) -> io::Result<()> {
        const TLS_HANDSHAKE: u8 = 22;
        let mut first = [0];
        stream.peek(&mut first)?;
        match first {
            [TLS_HANDSHAKE] => self
                .reply(StreamOwned::new(ServerConnection::new(self.tls.clone()).unwrap(), stream)),
            [b'C'] => {
                self.read(&mut stream)?;
                stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
                self.serve(stream)
            }
            _ => self.reply(stream),
        }
    }

    fn reply(&self, mut stream: impl Read + Write) -> io::Result<()> {
        let request = self.read(&mut stream)?;
        let path = request.split([' ', '?']).nth(1).unwrap();
        let answer = self.answers.lock().unwrap().get(path).cloned();
        stream.write_all(
            &answer.map_or_else(|| response("404 Not Found", b""), |answer| answer(&request)),
        )?;
        stream.flush()
    }

    fn read(&self, stream: &mut impl Read) -> io::Result<String> {
        let (mut request, mut byte) = (String::new(), [0]);
        while !request.ends_with("\r\n\r\n") {
            stream.read_exact(&mut byte)?;
            request.push(byte[0].into());
        }
        let length =
            request.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        stream.take(length.unwrap_or(0)).read_to_string(&mut request)?;
        self.requests.lock().unwrap().push(request.clone());
        Ok(request)
    }
}
