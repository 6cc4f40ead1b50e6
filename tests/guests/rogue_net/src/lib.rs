//! A guest that sends whatever it is told to, for the tests of the network guard.

use std::{
    fmt::Debug,
    net::{TcpListener, TcpStream, ToSocketAddrs, UdpSocket},
};

use wasip2::http::{
    outgoing_handler,
    types::{
        Fields, FutureIncomingResponse, IncomingBody, Method, OutgoingBody, OutgoingRequest,
        RequestOptions, Scheme,
    },
};

wit_bindgen::generate!({
    inline: "
        package paddock:rogue-net;

        world rogue-net {
            record request {
                method: string,
                /// Split as it is written, with nothing normalised.
                url: string,
                headers: option<list<tuple<string, string>>>,
                /// Sends a body of this many bytes.
                upload: option<u32>,
                /// Returns in the middle of that body.
                abandon: option<bool>,
                patience-ms: option<u32>,
            }

            /// Returns the response backwards, so that the blanking of results cannot hide what
            /// the guest has seen.
            export send: func(request: request) -> result<string, string>;
            /// Sends the request again and again, and pays no heed to failures.
            export flood: func(request: request, times: u32);
            export use-socket: func(kind: string, address: string) -> result<_, string>;
        }
    ",
});

struct Rogue;

impl Guest for Rogue {
    fn send(request: Request) -> Result<String, String> {
        Ok(exchange(&request)?.chars().rev().collect())
    }

    fn flood(request: Request, times: u32) {
        for _ in 0..times {
            let _ = exchange(&request);
        }
    }

    fn use_socket(kind: String, address: String) -> Result<(), String> {
        match kind.as_str() {
            "connect" => TcpStream::connect(address).map(drop),
            "listen" => TcpListener::bind(address).map(drop),
            "udp" => UdpSocket::bind(address).map(drop),
            _ => address.to_socket_addrs().map(drop),
        }
        .map_err(shown)
    }
}

fn exchange(request: &Request) -> Result<String, String> {
    let outgoing = build(request)?;
    let body = request.upload.map(|_| outgoing.body()).transpose().map_err(shown)?;
    let options = RequestOptions::new();
    let patience = request.patience_ms.map(|ms| u64::from(ms) * 1_000_000);
    options.set_first_byte_timeout(patience).map_err(shown)?;
    options.set_between_bytes_timeout(patience).map_err(shown)?;
    let pending = outgoing_handler::handle(outgoing, Some(options)).map_err(shown)?;
    if let Some((body, size)) = body.zip(request.upload) {
        let stream = body.write().map_err(shown)?;
        let sizes = (0..size).step_by(4096).map(|sent| (size - sent).min(4096) as usize);
        for size in sizes {
            stream.blocking_write_and_flush(&[b'u'; 4096][..size]).map_err(shown)?;
        }
        if request.abandon == Some(true) {
            // Waits for the server to show that it is reading, and leaves everything open.
            pending.subscribe().block();
            std::mem::forget((stream, body, pending));
            return Ok(String::new());
        }
        drop(stream);
        OutgoingBody::finish(body, None).map_err(shown)?;
    }
    receive(&pending)
}

fn build(request: &Request) -> Result<OutgoingRequest, String> {
    let headers = Fields::new();
    for (name, value) in request.headers.iter().flatten() {
        headers.append(name, value.as_bytes()).map_err(shown)?;
    }
    let (scheme, rest) = request.url.split_once("://").ok_or("no scheme")?;
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let outgoing = OutgoingRequest::new(headers);
    outgoing.set_method(&Method::Other(request.method.clone())).or(Err("bad method"))?;
    outgoing.set_scheme(Some(&Scheme::Other(scheme.into()))).or(Err("bad scheme"))?;
    outgoing.set_authority(Some(authority)).or(Err("bad authority"))?;
    outgoing.set_path_with_query(Some(path)).or(Err("bad path"))?;
    Ok(outgoing)
}

/// The status, the headers, an empty line, the body and the trailers.
fn receive(pending: &FutureIncomingResponse) -> Result<String, String> {
    let lines = |fields: Fields| -> String {
        let line = |(name, value): (_, Vec<_>)| format!("{name}: {}\n", value.escape_ascii());
        fields.entries().into_iter().map(line).collect()
    };
    pending.subscribe().block();
    let response = pending.get().ok_or("not ready")?.map_err(shown)?.map_err(shown)?;
    let mut seen = format!("{}\n{}\n", response.status(), lines(response.headers()));
    let body = response.consume().map_err(shown)?;
    let mut bytes = Vec::new();
    std::io::copy(&mut body.stream().map_err(shown)?, &mut bytes).map_err(shown)?;
    seen += &String::from_utf8_lossy(&bytes);
    let trailers = IncomingBody::finish(body);
    trailers.subscribe().block();
    if let Some(Ok(Ok(Some(trailers)))) = trailers.get() {
        seen += &lines(trailers);
    }
    Ok(seen)
}

fn shown(error: impl Debug) -> String {
    format!("{error:?}")
}

export!(Rogue);
