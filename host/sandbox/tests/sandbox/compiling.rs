//! The compiler's child process and the cache of its work.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    time::Duration,
};

use futures::future::join_all;
use paddock_sandbox::{CallError, Compiler, LoadError, Source};
use serde_json::json;

use crate::support::{Harness, component};

const COMPILER: &str = env!("CARGO_BIN_EXE_paddock-compiler");

fn harness(cache: &Path, compiler: impl Into<PathBuf>) -> Harness {
    Harness::with(|config| {
        (config.cache_dir, config.compiler) = (cache.into(), Compiler::Child(compiler.into()));
    })
}

async fn echo(harness: Harness) -> Result<String, CallError> {
    harness.run(&harness.load("echo"), "echo", json!({"text": "hi"})).await
}

/// A compiler that first runs `prelude`, with `$0` as its own path.
fn wrapped_compiler(folder: &Path, prelude: &str) -> PathBuf {
    let path = folder.join("compiler");
    // Written by another process: a file that this one has open for writing cannot be run.
    let script = format!("#!/bin/sh\n{prelude}\nexec '{COMPILER}' \"$@\"\n");
    let write = ["-c", "printf %s \"$1\" > \"$0\" && chmod +x \"$0\""];
    assert!(
        std::process::Command::new("sh")
            .args(write)
            .arg(&path)
            .arg(script)
            .status()
            .unwrap()
            .success()
    );
    path
}

#[tokio::test]
async fn cached_code_is_private_and_is_used_only_while_intact() {
    let cache = tempfile::tempdir().unwrap();
    let with = |compiler| echo(harness(cache.path(), compiler));
    for filled in join_all([with(COMPILER), with(COMPILER)]).await {
        assert_eq!(filled.unwrap(), "hi");
    }
    let folder = cache.path().join("compiled");
    let entry = fs::read_dir(&folder).unwrap().next().unwrap().unwrap().path();
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&folder), mode(&entry)), (0o700, 0o600));
    assert_eq!(with("/no/compiler").await.unwrap(), "hi");

    let intact = fs::read(&entry).unwrap();
    let mut flipped = intact.clone();
    flipped[intact.len() / 4] ^= 1;
    for (content, mode) in [(&flipped[..], 0o600), (&[], 0o600), (&intact, 0o666)] {
        fs::write(&entry, content).unwrap();
        fs::set_permissions(&entry, fs::Permissions::from_mode(mode)).unwrap();
        assert!(matches!(with("/no/compiler").await, Err(CallError::Load(LoadError::Compile(_)))));
        assert_eq!(with(COMPILER).await.unwrap(), "hi");
    }
}

#[tokio::test]
async fn a_cache_that_cannot_be_written_costs_only_time() {
    let file = tempfile::NamedTempFile::new().unwrap();
    assert_eq!(echo(harness(file.path(), COMPILER)).await.unwrap(), "hi");
}

#[tokio::test]
async fn many_first_calls_share_one_compiler_whose_time_is_not_theirs() {
    let cache = tempfile::tempdir().unwrap();
    let compiler = wrapped_compiler(cache.path(), "echo >> \"$0.runs\"; /bin/sleep 1.2");
    let harness = harness(cache.path(), &compiler);
    let echo = harness.load_with("echo", |spec| spec.limits.timeout = Duration::from_secs(1));
    for result in join_all((0..10).map(|_| harness.run(&echo, "echo", json!({"text": "hi"})))).await
    {
        assert_eq!(result.unwrap(), "hi");
    }
    assert_eq!(fs::read(compiler.with_extension("runs")).unwrap(), b"\n");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn cancelling_the_last_call_kills_the_compiler() {
    let cache = tempfile::tempdir().unwrap();
    let compiler = wrapped_compiler(cache.path(), "echo $$ > \"$0.pid\"; exec /bin/sleep 60");
    let harness = harness(cache.path(), &compiler);
    let (echo, request) = (harness.load("echo"), harness.request("echo", json!({"text": ""})));
    let cancel = request.cancel.clone();
    let pause = || tokio::time::sleep(Duration::from_millis(10));
    let pid = || fs::read_to_string(compiler.with_extension("pid")).unwrap_or_default();
    let cancelling = async {
        while pid().is_empty() {
            pause().await;
        }
        cancel.cancel();
    };
    assert!(matches!(
        tokio::join!(echo.call(request), cancelling).0.result,
        Err(CallError::Cancelled)
    ));
    let gone = async {
        while Path::new(&format!("/proc/{}/exe", pid().trim())).exists() {
            pause().await;
        }
    };
    tokio::time::timeout(Duration::from_secs(20), gone).await.unwrap();
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_compiler_limits_itself_before_it_reads_and_raises_no_limit() {
    use std::process::Stdio;
    for (prelude, cpu_seconds) in [("", 600), ("ulimit -S -t 500", 500)] {
        let folder = tempfile::tempdir().unwrap();
        let mut command = tokio::process::Command::new(wrapped_compiler(folder.path(), prelude));
        command.arg("--serve-compiler=pooled").stdin(Stdio::piped()).kill_on_drop(true);
        let child = command.spawn().unwrap();
        let table = format!("/proc/{}/limits", child.id().unwrap());
        let expected =
            [("cpu time", cpu_seconds), ("data size", 4u64 << 30), ("core file size", 0)]
                .map(|(name, limit)| format!("Max {name} {limit} {limit} "));
        crate::support::until(|| {
            let table = fs::read_to_string(&table).unwrap();
            let table = table.split_whitespace().collect::<Vec<_>>().join(" ");
            expected.iter().all(|soft_and_hard| table.contains(soft_and_hard))
        })
        .await;
    }
}

#[tokio::test]
async fn a_compiler_that_runs_out_of_cpu_time_fails_the_call_and_names_its_limits() {
    let cache = tempfile::tempdir().unwrap();
    let compiler = wrapped_compiler(cache.path(), "ulimit -c 0; ulimit -t 1; while :; do :; done");
    let error = echo(harness(cache.path(), compiler)).await.unwrap_err().to_string();
    assert!(error.contains("the compiler was stopped") && error.contains("600s of CPU"), "{error}");
}

#[tokio::test]
async fn a_file_that_changed_since_loading_is_not_compiled() {
    let cache = tempfile::tempdir().unwrap();
    let harness = harness(cache.path(), COMPILER);
    let path = harness.write("a.wasm", fs::read(component("echo")).unwrap());
    let plugin = harness.load_with("a", |spec| spec.source = Source::File(path.clone()));
    fs::copy(component("mirror"), path).unwrap();
    assert!(matches!(plugin.compile().await, Err(LoadError::Changed(_))));
}
