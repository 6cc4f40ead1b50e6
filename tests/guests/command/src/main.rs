//! Like `cat`: prints each file that is named, or standard input for `-`.

use std::{env, fs, io, process::ExitCode};

fn main() -> ExitCode {
    for name in env::args().skip(1) {
        let text =
            if name == "-" { io::read_to_string(io::stdin()) } else { fs::read_to_string(&name) };
        match text {
            Ok(text) => print!("{text}"),
            Err(_) => {
                eprintln!("cannot read {name}");
                return ExitCode::FAILURE;
            }
        }
    }
    ExitCode::SUCCESS
}
