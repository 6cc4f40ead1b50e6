//! The least that reads a file: the guest of the benchmarks' floor.

wit_bindgen::generate!({ inline: "
    package test:reader;

    world reader {
        export read-file: func(path: string) -> result<string, string>;
    }
" });

struct Reader;

impl Guest for Reader {
    fn read_file(path: String) -> Result<String, String> {
        std::fs::read_to_string(path).map_err(|error| error.to_string())
    }
}

export!(Reader);
