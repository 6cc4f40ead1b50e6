//! A loopback server that answers with exactly the bytes it is given, and notes what it gets.

use std::{io, sync::Arc, time::Duration};

use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    sync::watch,
};
use tokio_rustls::TlsAcceptor;

#[derive(Default, Clone)]
pub struct Seen {
    pub connections: usize,
    pub closed: usize,
    /// The request line and headers of each request.
    pub heads: Vec<String>,
    /// The size of each chunked body that came to its proper end.
    pub uploads: Vec<u64>,
}

pub struct Server {
    pub port: u16,
    seen: watch::Receiver<Seen>,
}

#[derive(Clone)]
struct Behaviour {
    /// From a request's head to the response, which is sent before any body is read.
    answer: Arc<dyn Fn(&str) -> String + Send + Sync>,
    seen: watch::Sender<Seen>,
    /// The port to which every CONNECT leads.
    tunnel: Option<u16>,
}

pub fn ok(body: &str) -> String {
    response("200 OK", "", body)
}

pub fn response(status: &str, headers: &str, body: &str) -> String {
    format!("HTTP/1.1 {status}\r\n{headers}content-length: {}\r\n\r\n{body}", body.len())
}

impl Server {
    pub async fn hello() -> Self {
        Self::start(|_| ok("hello")).await
    }

    pub async fn start(answer: impl Fn(&str) -> String + Send + Sync + 'static) -> Self {
        Self::serve(Arc::new(answer), None, None).await
    }

    pub async fn tls(acceptor: TlsAcceptor) -> Self {
        Self::serve(Arc::new(|_| ok("hello over TLS")), Some(acceptor), None).await
    }

    pub async fn proxy_to(site: &Self) -> Self {
        Self::serve(Arc::new(|_| "HTTP/1.1 200 OK\r\n\r\n".into()), None, Some(site.port)).await
    }

    async fn serve(
        answer: Arc<dyn Fn(&str) -> String + Send + Sync>,
        tls: Option<TlsAcceptor>,
        tunnel: Option<u16>,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let (sender, seen) = watch::channel(Seen::default());
        let behaviour = Behaviour { answer, seen: sender, tunnel };
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                behaviour.seen.send_modify(|seen| seen.connections += 1);
                let (behaviour, tls) = (behaviour.clone(), tls.clone());
                tokio::spawn(async move {
                    let _ = match tls {
                        Some(tls) => {
                            async { behaviour.talk(tls.accept(stream).await?).await }.await
                        }
                        None => behaviour.talk(stream).await,
                    };
                    behaviour.seen.send_modify(|seen| seen.closed += 1);
                });
            }
        });
        Self { port, seen }
    }

    /// Its origin, which is also the `network` entry that grants it.
    pub fn origin(&self) -> String {
        format!("http://site.test:{}", self.port)
    }

    pub fn url(&self, path: &str) -> String {
        self.origin() + path
    }

    pub fn seen(&self) -> Seen {
        self.seen.borrow().clone()
    }

    pub async fn until(&self, condition: impl FnMut(&Seen) -> bool) -> Seen {
        let mut seen = self.seen.clone();
        let waited = tokio::time::timeout(Duration::from_secs(60), seen.wait_for(condition)).await;
        waited.expect("the server never saw that").unwrap().clone()
    }
}

impl Behaviour {
    async fn talk(&self, stream: impl AsyncRead + AsyncWrite + Unpin) -> io::Result<()> {
        let mut stream = BufReader::new(stream);
        loop {
            let mut head = String::new();
            while !head.ends_with("\r\n\r\n") {
                if stream.read_line(&mut head).await? == 0 {
                    return Ok(());
                }
            }
            self.seen.send_modify(|seen| seen.heads.push(head.clone()));
            stream.write_all((self.answer)(&head).as_bytes()).await?;
            stream.flush().await?;
            if let Some(port) = self.tunnel {
                let mut site = TcpStream::connect(("127.0.0.1", port)).await?;
                tokio::io::copy_bidirectional(&mut stream, &mut site).await?;
            } else if head.contains("transfer-encoding: chunked") {
                let size = read_chunks(&mut stream).await?;
                self.seen.send_modify(|seen| seen.uploads.push(size));
            }
        }
    }
}

async fn read_chunks(stream: &mut (impl AsyncBufReadExt + Unpin)) -> io::Result<u64> {
    let mut total = 0;
    loop {
        let mut line = String::new();
        stream.read_line(&mut line).await?;
        let size = usize::from_str_radix(line.trim(), 16).map_err(io::Error::other)?;
        stream.read_exact(&mut vec![0; size + 2]).await?;
        if size == 0 {
            return Ok(total);
        }
        total += size as u64;
    }
}
