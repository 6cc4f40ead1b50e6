//! Goes past each limit of a call, on request.

use std::{fs, hint::black_box, net, sync::atomic, time::Duration};

wit_bindgen::generate!({ inline: "
    package test:rogue-limits;

    world rogue-limits {
        export spin: func();
        export sleep: func(millis: u64) -> string;
        export allocate: func(mebibytes: u32) -> u32;
        export crash: func();
        export recurse: func() -> u32;
        export quit: func();
        export fail: func(message: string) -> result<_, string>;
        export print: func(text: string, times: u32) -> string;
        export repeat: func(text: string, times: u32) -> string;
        export zeros: func(count: u32) -> list<u32>;
        export hold-files: func(path: string, count: u32) -> u32;
        /// `then` is one of spin, sleep, crash, allocate, flood, fail and return.
        export write-then: func(path: string, then: string) -> result<string, string>;
        export count-calls: func() -> u32;
        export surroundings: func() -> tuple<list<tuple<string, string>>, list<string>, string>;
        export use-sockets: func(address: string) -> list<bool>;
    }
" });

struct Rogue;

impl Guest for Rogue {
    fn spin() {
        loop {
            black_box(());
        }
    }

    fn sleep(millis: u64) -> String {
        std::thread::sleep(Duration::from_millis(millis));
        "awake".to_owned()
    }

    fn allocate(mebibytes: u32) -> u32 {
        let blocks: Vec<_> = (0..mebibytes).map(|_| vec![1u8; 1 << 20]).collect();
        black_box(blocks).len() as u32
    }

    fn crash() {
        panic!("crashed on purpose");
    }

    #[allow(unconditional_recursion)]
    fn recurse() -> u32 {
        black_box(Self::recurse()) + 1
    }

    fn quit() {
        std::process::exit(0);
    }

    fn fail(message: String) -> Result<(), String> {
        Err(message)
    }

    fn print(text: String, times: u32) -> String {
        (0..times).for_each(|_| println!("{text}"));
        eprintln!("that was all");
        "printed".to_owned()
    }

    fn repeat(text: String, times: u32) -> String {
        text.repeat(times as usize)
    }

    fn zeros(count: u32) -> Vec<u32> {
        vec![0; count as usize]
    }

    fn hold_files(path: String, count: u32) -> u32 {
        (0..count).flat_map(|_| fs::File::open(&path)).collect::<Vec<_>>().len() as u32
    }

    fn write_then(path: String, then: String) -> Result<String, String> {
        fs::write(path, "written").map_err(|error| error.to_string())?;
        match then.as_str() {
            "spin" => Self::spin(),
            "sleep" => _ = Self::sleep(3_600_000),
            "crash" => Self::crash(),
            "allocate" => _ = Self::allocate(u32::MAX >> 20),
            "flood" => return Ok("x".repeat(9 << 20)),
            "fail" => return Err("failed on purpose".to_owned()),
            _ => {}
        }
        Ok("done".to_owned())
    }

    fn count_calls() -> u32 {
        static CALLS: atomic::AtomicU32 = atomic::AtomicU32::new(0);
        CALLS.fetch_add(1, atomic::Ordering::Relaxed) + 1
    }

    fn surroundings() -> (Vec<(String, String)>, Vec<String>, String) {
        let stdin = std::io::read_to_string(std::io::stdin()).unwrap_or_default();
        (std::env::vars().collect(), std::env::args().collect(), stdin)
    }

    fn use_sockets(address: String) -> Vec<bool> {
        vec![
            net::TcpStream::connect(address).is_ok(),
            net::UdpSocket::bind("127.0.0.1:0").is_ok(),
            net::ToSocketAddrs::to_socket_addrs("localhost:0").is_ok(),
        ]
    }
}

export!(Rogue);
