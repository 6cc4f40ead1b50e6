//! Uses the imports that are not about files or the network.

use paddock::host::tools;
use wasi::{config::store, random::random};

wit_bindgen::generate!({ path: "../../../wit/host", generate_all, inline: "
    package test:caller;

    package wasi:config@0.2.0-draft {
        interface store {
            variant error { upstream(string), io(string) }
            get: func(key: string) -> result<option<string>, error>;
            get-all: func() -> result<list<tuple<string, string>>, error>;
        }
    }

    package wasi:random@0.2.0 {
        interface random {
            get-random-bytes: func(len: u64) -> list<u8>;
            get-random-u64: func() -> u64;
        }
    }

    world caller {
        import paddock:host/tools@0.1.0;
        import wasi:config/store@0.2.0-draft;
        import wasi:random/random@0.2.0;

        export names: func() -> list<string>;
        export relay: func(name: string, arguments: string) -> result<string, string>;
        export relay-forever: func(name: string);
        export setting: func(key: string) -> tuple<option<string>, list<tuple<string, string>>>;
        export random: func(count: u64) -> list<u8>;
    }
" });

struct Caller;

impl Guest for Caller {
    fn names() -> Vec<String> {
        tools::names()
    }

    fn relay(name: String, arguments: String) -> Result<String, String> {
        tools::call(&name, &arguments)
    }

    fn relay_forever(name: String) {
        loop {
            let _ = tools::call(&name, "{}");
        }
    }

    fn setting(key: String) -> (Option<String>, Vec<(String, String)>) {
        (store::get(&key).unwrap(), store::get_all().unwrap())
    }

    fn random(count: u64) -> Vec<u8> {
        random::get_random_bytes(count)
    }
}

export!(Caller);
