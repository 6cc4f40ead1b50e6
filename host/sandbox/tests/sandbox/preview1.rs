//! Core modules that use WASI preview 1.

use std::{fs, time::Duration};

use paddock_sandbox::{Outcome, Plugin, PluginSpec, Source};
use serde_json::json;

use crate::{
    limits::breached,
    support::{Harness, call},
};

const OK: u8 = 0;
const ACCES: u8 = 2;
const BADF: u8 = 8;
const INVAL: u8 = 28;
const ISDIR: u8 = 31;
const NOTDIR: u8 = 54;
const NOTSOCK: u8 = 57;
const SPIPE: u8 = 70;

/// How much of its memory a step prints: its errno, and from byte 8 on what WASI wrote.
const ANSWER: usize = 128;
/// Where the strings of a program start.
const STRINGS: usize = 1024;

/// A module that makes these calls, and prints each answer in hexadecimal.
///
/// An argument is a number, with `L` if it has 64 bits; `'text'`, for its address and length;
/// `<text>`, for one `iovec` that holds it; `into`, for one that leads to byte 16 of the answer;
/// or `@N`, for the address of that byte of the answer.
fn program(steps: &[&str]) -> Vec<u8> {
    let (mut imports, mut calls, mut data) = (String::new(), String::new(), Vec::new());
    for (index, step) in steps.iter().enumerate() {
        let (name, words) = step.split_once(' ').unwrap();
        let arguments = Vec::from_iter(words.split(' ').flat_map(|word| values(word, &mut data)));
        let types = String::from_iter(arguments.iter().map(|(kind, _)| format!("{kind} ")));
        let given =
            String::from_iter(arguments.iter().map(|(kind, n)| format!("({kind}.const {n})")));
        imports += &format!("(import $W \"{name}\" (func $f{index} (param {types}) (result i32)))");
        calls += &format!("(call $print (call $f{index} {given}))");
    }
    let data = String::from_iter(data.iter().map(|byte| format!("\\{byte:02x}")));
    let text = format!(
        r#"(module {imports}
        (import $W "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
        (memory (export "memory") 1)
        (data (i32.const 512) "0123456789abcdef\00\01\00\00\00\01\00\00")
        (data (i32.const {STRINGS}) "{data}")
        (func $print (param $errno i32) (local $digit i32)
            (i32.store (i32.const 0) (local.get $errno))
            (loop $next
                (i32.store8 offset=256 (local.get $digit) (i32.load8_u offset=512 (i32.and
                    (i32.shr_u
                        (i32.load8_u (i32.shr_u (local.get $digit) (i32.const 1)))
                        (select (i32.const 0) (i32.const 4) (i32.and (local.get $digit) (i32.const 1))))
                    (i32.const 15))))
                (local.set $digit (i32.add (local.get $digit) (i32.const 1)))
                (br_if $next (i32.lt_u (local.get $digit) (i32.const 256))))
            (drop (call $write (i32.const 1) (i32.const 528) (i32.const 1) (i32.const 0)))
            (memory.fill (i32.const 0) (i32.const 0) (i32.const {ANSWER})))
        (func (export "_start") {calls}))"#
    );
    wat::parse_str(text.replace("$W", "\"wasi_snapshot_preview1\"")).unwrap()
}

/// The core values of one argument. What they point at is added to `data`.
fn values(word: &str, data: &mut Vec<u8>) -> Vec<(&'static str, String)> {
    let at = STRINGS + data.len();
    let pair = |length: usize| vec![("i32", at.to_string()), ("i32", length.to_string())];
    let iovec =
        |at: usize, length: usize| [at as u32, length as u32].map(u32::to_le_bytes).concat();
    let text = word.trim_matches(['\'', '<', '>']);
    if word.starts_with('\'') {
        data.extend(text.bytes());
        pair(text.len())
    } else if word.starts_with('<') {
        data.extend(iovec(at + 8, text.len()).into_iter().chain(text.bytes()));
        pair(1)
    } else if word == "into" {
        data.extend(iovec(16, ANSWER - 16));
        pair(1)
    } else {
        let kind = if word.ends_with('L') { "i64" } else { "i32" };
        vec![(kind, word.trim_matches(['@', 'L']).to_owned())]
    }
}

fn load(harness: &Harness, wasm: Vec<u8>, adjust: impl FnOnce(&mut PluginSpec)) -> Plugin {
    let path = harness.write("../program.wasm", wasm);
    harness.load_with("program", |spec| {
        spec.source = Source::File(path);
        adjust(spec);
    })
}

/// Runs a program that may read `in` and write `out`.
async fn run(harness: &Harness, steps: &[&str], adjust: fn(&mut PluginSpec)) -> Outcome {
    fs::create_dir_all(harness.root.join("out")).unwrap();
    let grant = harness.grant(&["in"], &["out"], &[]);
    let plugin = load(harness, program(steps), adjust);
    call(&plugin, "program", json!({"args": ["a b", "é"], "stdin": "input"}), &grant).await
}

/// Checks each step's errno, and returns its answer.
async fn expect(harness: &Harness, steps: &[(&str, u8)]) -> Vec<Vec<u8>> {
    let calls = Vec::from_iter(steps.iter().map(|(step, _)| *step));
    let outcome = run(harness, &calls, |spec| spec.env = vec![("K".into(), "v".into())]).await;
    let printed = hex::decode(outcome.result.unwrap().to_text()).unwrap();
    let errnos = calls.iter().copied().zip(printed.chunks(ANSWER).map(|answer| answer[0]));
    assert_eq!(Vec::from_iter(errnos), steps);
    printed.chunks(ANSWER).map(<[u8]>::to_vec).collect()
}

#[tokio::test]
async fn a_program_gets_its_arguments_variables_and_input() {
    let steps = [
        ("args_sizes_get @8 @12", OK),
        ("args_get @8 @32", OK),
        ("environ_sizes_get @8 @12", OK),
        ("environ_get @8 @32", OK),
        ("fd_read 0 into @8", OK),
        ("fd_read 0 into @8", OK),
    ];
    let answers = expect(&Harness::new(), &steps).await;
    assert_eq!((answers[0][8], answers[0][12]), (3, 15));
    assert_eq!(answers[1][8..20], [32, 0, 0, 0, 40, 0, 0, 0, 44, 0, 0, 0]);
    assert_eq!(answers[1][32..47], *"program\0a b\0é\0".as_bytes());
    assert_eq!((answers[2][8], answers[2][12], &answers[3][32..36]), (1, 4, &b"K=v\0"[..]));
    assert_eq!((answers[4][8], &answers[4][16..21], answers[5][8]), (5, &b"input"[..], 0));
}

#[tokio::test]
async fn all_of_its_memory_is_a_programs_own() {
    let greedy = r#"(module
        (import "wasi_snapshot_preview1" "args_sizes_get" (func $sizes (param i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
        (memory (export "memory") 1)
        (func (export "_start")
            (drop (call $sizes (i32.const 0) (i32.const 4)))
            (memory.fill (i32.const 0) (i32.const 255) (i32.shl (memory.size) (i32.const 16)))
            (drop (call $sizes (i32.const 0) (i32.const 4)))
            (call $exit (i32.add (i32.load (i32.const 0)) (i32.const 40)))))"#;
    let harness = Harness::new();
    let plugin = load(&harness, wat::parse_str(greedy).unwrap(), |_| {});
    let error = harness.run(&plugin, "program", json!({"args": ["one"]})).await.unwrap_err();
    assert_eq!(error.to_string(), "program exited with status 42");
}

#[tokio::test]
async fn files_are_read_and_written_at_a_position_or_at_their_end() {
    let harness = Harness::new();
    let steps = [
        ("path_open 3 0 'out/a' 1 66L 0L 16 @8", OK),
        ("fd_write 4 <hello> @8", OK),
        ("fd_pwrite 4 <J> 0L @8", OK),
        ("fd_seek 4 -2L 1 @8", OK),
        ("fd_read 4 into @8", OK),
        ("fd_seek 4 -6L 2 @8", INVAL),
        ("fd_seek 4 0L 0 @8", OK),
        ("fd_fdstat_set_flags 4 1", OK),
        ("fd_write 4 <!> @8", OK),
        ("fd_tell 4 @8", OK),
        ("fd_fdstat_get 4 @8", OK),
        ("fd_filestat_get 4 @8", OK),
        ("path_filestat_get 3 0 'out/a' @8", OK),
    ];
    let answers = expect(&harness, &steps).await;
    assert_eq!(fs::read_to_string(harness.root.join("out/a")).unwrap(), "Jello!");
    assert_eq!((answers[0][8], &answers[4][16..19], answers[9][8]), (4, &b"lo\0"[..], 6));
    let (regular_file, append_and_sync) = (4, 17);
    assert_eq!((answers[10][8], answers[10][10]), (regular_file, append_and_sync));
    assert_eq!((answers[11][40], &answers[11]), (6, &answers[12]));
}

#[tokio::test]
async fn a_descriptor_that_is_closed_or_of_another_kind_is_refused() {
    let harness = Harness::new();
    harness.write("in/a", "text");
    let steps = [
        ("fd_write 99 <x> @8", BADF),
        ("fd_write -31337 <x> @8", BADF),
        ("fd_write 0 <x> @8", BADF),
        ("fd_write 3 <x> @8", BADF),
        ("fd_read 3 into @8", BADF),
        ("fd_seek 1 0L 1 @8", SPIPE),
        ("sock_shutdown 99 1", BADF),
        ("sock_shutdown 1 1", NOTSOCK),
        ("path_open 3 0 'in/a' 0 2L 0L 0 @8", OK),
        ("fd_write 4 <x> @8", BADF),
        ("fd_readdir 4 @16 100 0L @8", BADF),
        ("path_open 4 0 'b' 0 2L 0L 0 @8", NOTDIR),
        ("path_open 3 0 'out' 2 66L 0L 0 @8", ISDIR),
        ("fd_renumber 4 99", BADF),
        ("fd_renumber 4 0", OK),
        ("fd_close 4", BADF),
        ("fd_read 0 into @8", OK),
    ];
    assert_eq!(expect(&harness, &steps).await[16][16..20], *b"text");
}

#[tokio::test]
async fn a_listing_goes_on_from_any_cookie() {
    let harness = Harness::new();
    harness.write("in/name", "");
    let steps = [
        ("path_open 3 0 'in' 2 2L 0L 0 @8", OK),
        ("fd_readdir 4 @16 60 0L @8", OK),
        ("fd_readdir 4 @16 100 2L @8", OK),
        ("fd_readdir 4 @16 100 3L @8", OK),
        ("fd_readdir 4 @16 100 1L @8", OK),
        ("path_filestat_get 4 0 'name' @8", OK),
    ];
    let answers = expect(&harness, &steps).await;
    assert_eq!([1, 2, 3, 4].map(|step| answers[step][8]), [60, 28, 0, 54]);
    assert_eq!((&answers[2][24..32], &answers[2][40..44]), (&answers[5][16..24], &b"name"[..]));
}

#[tokio::test]
async fn every_function_that_takes_a_path_meets_the_guard() {
    let harness = Harness::new();
    ["in/a", "closed/a", "out/a"].iter().for_each(|path| drop(harness.write(path, "old")));
    let steps = [
        "path_open 3 0 'closed/a' 0 2L 0L 0 @8",
        "path_open 3 0 'in/../closed/a' 0 2L 0L 0 @8",
        "path_open 3 0 'in/a' 8 2L 0L 0 @8",
        "path_filestat_get 3 0 'closed/a' @8",
        "path_filestat_set_times 3 0 'in/a' 0L 0L 8",
        "path_readlink 3 'closed/a' @16 100 @8",
        "path_create_directory 3 'in/new'",
        "path_remove_directory 3 'closed'",
        "path_unlink_file 3 'in/a'",
        "path_rename 3 'in/a' 3 'out/b'",
        "path_link 3 0 'out/a' 3 'out/b'",
        "path_symlink '../closed/a' 3 'out/b'",
    ];
    expect(&harness, &steps.map(|step| (step, ACCES))).await;
    assert_eq!(fs::read_to_string(harness.root.join("in/a")).unwrap(), "old");
    assert!(!harness.root.join("out/b").exists());
}

#[tokio::test]
async fn a_program_that_passes_a_limit_or_a_bad_address_loses_its_writes() {
    let harness = Harness::new();
    let stopped = async |last: &[&str], adjust| {
        let first = ["path_open 3 0 'out/a' 1 66L 0L 0 @8", "fd_write 4 <text> @8"];
        let outcome = run(&harness, &[&first, last].concat(), adjust).await;
        assert!(!harness.root.join("out/a").exists());
        outcome.result
    };
    let far = stopped(&["fd_pwrite 4 <x> 0x7fffffffffffffffL @8"], |_| {}).await;
    assert_eq!(breached(far), "max_write");
    let opens = ["path_open 3 0 'out' 0 2L 0L 0 @8"; 8];
    assert_eq!(breached(stopped(&opens, |spec| spec.limits.max_handles = 8).await), "max_handles");
    assert_eq!(breached(stopped(&[], |spec| spec.limits.max_output = 300).await), "max_output");
    for step in ["fd_tell 4 65535", "fd_write 4 65532 1 @8", "args_get -1 @8", "random_get -8 16"] {
        let error = stopped(&[step], |_| {}).await.unwrap_err().to_string();
        assert!(error.contains("an address outside its memory"), "{step}: {error}");
    }
}

#[tokio::test]
async fn a_sleep_ends_when_it_is_due_or_at_the_timeout() {
    // Waits on the monotonic clock, and fails if less time has passed.
    let sleep = |nanoseconds: u64| {
        let text = format!(
            r#"(module
            (import $W "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
            (import $W "clock_time_get" (func $now (param i32 i64 i32) (result i32)))
            (import $W "proc_exit" (func $exit (param i32)))
            (memory (export "memory") 1)
            (func (export "_start")
                (i32.store (i32.const 16) (i32.const 1))
                (i64.store (i32.const 24) (i64.const {nanoseconds}))
                (drop (call $poll (i32.const 0) (i32.const 64) (i32.const 1) (i32.const 96)))
                (drop (call $now (i32.const 1) (i64.const 0) (i32.const 104)))
                (call $exit (i64.lt_u (i64.load (i32.const 104)) (i64.const {nanoseconds})))))"#
        );
        wat::parse_str(text.replace("$W", "\"wasi_snapshot_preview1\"")).unwrap()
    };
    let harness = Harness::new();
    let short = load(&harness, sleep(50_000_000), |_| {});
    harness.run(&short, "program", json!({})).await.unwrap();
    let limit = |spec: &mut PluginSpec| spec.limits.timeout = Duration::from_millis(50);
    let endless = load(&harness, sleep(u64::MAX), limit);
    assert_eq!(breached(harness.run(&endless, "program", json!({})).await), "timeout");
}

#[tokio::test]
async fn a_crash_names_the_functions_that_it_happened_in() {
    let faulty = r#"(module (memory 1)
        (func $parse_header (drop (i32.load (i32.const -1))))
        (func $main (export "_start") (call $parse_header)))"#;
    let harness = Harness::new();
    let plugin = load(&harness, wat::parse_str(faulty).unwrap(), |_| {});
    assert_eq!(
        harness.run(&plugin, "program", json!({})).await.unwrap_err().to_string(),
        "the tool crashed: out of bounds memory access\n  in parse_header\n  in main"
    );
}
