//! The `script` plugin, with the `files` plugin behind `tools`.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use futures::future::BoxFuture;
use paddock_grants::Rights;
use paddock_protocol::Content;
use paddock_sandbox::{Call, CallError, CallLimits, NestedTools, Plugin, PluginSpec};
use serde_json::json;

use crate::{
    files::FILES,
    harness::{self, Project, SANDBOX, assert_fails},
};

pub static SCRIPT: LazyLock<Plugin> = LazyLock::new(|| load(CallLimits::default()));

fn load(limits: CallLimits) -> Plugin {
    let spec = harness::spec("script", include_bytes!("../../../config/components/script.wasm"));
    SANDBOX.load(PluginSpec { calls_tools: true, limits, ..spec }).unwrap()
}

/// An agent that may only read.
impl NestedTools for Project {
    fn names(&self) -> Vec<String> {
        vec!["read_file".into(), "find_files".into()]
    }

    fn call(&self, name: String, arguments: String) -> BoxFuture<'static, Result<Content, String>> {
        let call = Call { arguments, is_nested: true, ..self.call(&name, &json!({})) };
        Box::pin(async { FILES.call(call).await.result.map_err(|error| error.to_string()) })
    }
}

pub fn script_call(project: Project, code: &str) -> Call {
    let mut without_rights = project.clone();
    without_rights.rights = Rights::only(&[]);
    let call = without_rights.call("run_script", &json!({"code": code}));
    Call { nested: Some(Arc::new(project)), ..call }
}

fn run_in(project: Project, code: &str) -> Result<String, String> {
    harness::text(harness::run(&SCRIPT, script_call(project, code)))
}

fn run(code: &str) -> Result<String, String> {
    run_in(Project::new().with("a.txt", "text"), code)
}

#[test]
fn the_plugin_asks_only_to_call_tools() {
    let manifest = &SCRIPT.inspection().manifest;
    assert!(manifest.calls_tools);
    assert_eq!(manifest.tools["run_script"].permission, Some(Vec::new()));
}

#[test]
fn the_result_is_the_console_output_and_then_the_returned_value() {
    assert_eq!(run("return 6 * 7").unwrap(), "42");
    assert_eq!(run("return 'é\\n' // comment").unwrap(), "é\n");
    let code = "console.log('a', 1, {b: [2]}); console.error(null); return {c: true}";
    assert_eq!(run(code).unwrap(), "a 1 {\"b\":[2]}\nnull\n{\"c\":true}");
    assert_eq!(run("6 * 7").unwrap(), "[no result: use return or console.log]");
}

#[test]
fn values_that_json_would_lose_are_shown() {
    let code = "return [2n ** 70n, NaN, new Map([['a', new Set([1])]])]";
    assert_eq!(run(code).unwrap(), r#"["1180591620717411303424","NaN",{"a":[1]}]"#);
    assert_eq!(run("return '🐎'[0]").unwrap(), "\u{FFFD}");
    assert_fails(run("const a = {}; a.a = a; return a"), "circular");
}

#[test]
fn an_exception_comes_with_its_lines_and_the_output_so_far() {
    let code = "console.log('before');\r\nfunction f() {\n  throw new Error('no');\n}\nf();";
    let expected = "before\nError: no\n  at line 3: throw new Error('no');\n  at line 5: f();";
    assert_fails(run(code), expected);
    assert_fails(run("let a = 1;\nlet b = ;"), "at line 2: let b = ;");
    assert_fails(run("throw 'plain'"), "plain");
}

#[test]
fn endless_recursion_is_an_exception() {
    assert_fails(run("const f = () => 1 + f();\nf()"), "at line 1");
    assert_eq!(run("const f = n => n ? 1 + f(n - 1) : 0; return f(500)").unwrap(), "500");
}

#[test]
fn a_script_may_await() {
    let code = "const read = async (path) => await tools.read_file({path});
        return (await Promise.all(['a.txt', 'a.txt'].map(read))).join()";
    assert_eq!(run(code).unwrap(), "text,text");
    assert_eq!(run("(async () => console.log(await 1))()").unwrap(), "1");
    assert_eq!(run("try { await Promise.reject(1) } catch { return 2 }").unwrap(), "2");
}

#[test]
fn a_promise_that_fails_or_never_settles_is_an_error() {
    assert_fails(run("async function main() { throw new Error('lost') }\nmain()"), "lost");
    assert_fails(run("await new Promise(() => {})"), "nothing resolves");
}

#[test]
fn a_script_totals_a_column_across_many_files() {
    let project = (1..=200).fold(Project::new(), |project, n| {
        project.with(&format!("{n}.csv"), format!("a,n\nx,{n}"))
    });
    let code = r"return tools.find_files({pattern: '*.csv'}).split('\n')
        .map(path => Number(tools.read_file({path}).split('\n')[1].split(',')[1]))
        .reduce((a, b) => a + b)";
    assert_eq!(run_in(project, code).unwrap(), "20100");
}

#[test]
fn a_tool_error_is_thrown() {
    assert_fails(run("\ntools.read_file({path: 'b'})"), "no such file or folder\n  at line 2");
    let code = "try { tools.read_file({path: 'b'}) } catch (error) { return error.message }";
    assert!(run(code).unwrap().contains("no such file"));
}

#[test]
fn a_tool_that_the_agent_lacks_does_not_exist() {
    let code = "return [Object.keys(tools), typeof tools.write_file]";
    assert_eq!(run(code).unwrap(), r#"[["read_file","find_files"],"undefined"]"#);
    let hint = "no tool write_file here.\nA script can call: tools.read_file, tools.find_files";
    assert_fails(run("tools.write_file({path: 'b', content: ''})"), hint);
    assert_fails(run("require('fs')"), "A script can call");
}

#[test]
fn console_output_is_bounded_and_the_value_still_arrives() {
    let result = run("for (let i = 0; i < 3000; i++) console.log('x'.repeat(999)); return 7");
    let result = result.unwrap();
    assert!(
        result.len() < 1_001_000
            && result.ends_with("\n7\n[cut: the rest of the console output is left out]")
    );
}

#[test]
fn the_clock_runs_and_each_call_has_its_own_random_numbers() {
    assert_eq!(run("return new Date().getUTCFullYear() > 2020").unwrap(), "true");
    assert_ne!(run("return Math.random()"), run("return Math.random()"));
}

#[test]
fn a_script_that_never_ends_or_hoards_memory_meets_its_limit() {
    let brief = CallLimits { timeout: Duration::from_millis(200), ..CallLimits::default() };
    let small = CallLimits { max_memory: 8 << 20, ..CallLimits::default() };
    let hoard = "const all = []; for (;;) all.push(new Uint8Array(1 << 20))";
    for (limits, code) in [(brief, "for (;;);"), (small, hoard)] {
        let result = harness::run(&load(limits), script_call(Project::new(), code)).result;
        assert!(matches!(result, Err(CallError::Limit { .. })), "{result:?}");
    }
}
