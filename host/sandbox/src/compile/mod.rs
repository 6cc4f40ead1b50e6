//! From a plugin's bytes to linked native code, through the cache.

mod child;
mod entry;

use std::{path::PathBuf, sync::Arc};

pub use child::serve_compiler_if_asked;
use tokio::task::{spawn_blocking, yield_now};
use wasmtime::{Engine, Module, component::Component};

pub(crate) use self::entry::Entry;
use crate::{
    Inspection, LoadError, Source,
    cache::CacheEntry,
    engine::{self, Target, WasmRuntime},
    sandbox::SandboxState,
};

/// Where components are compiled.
#[derive(Debug, Clone)]
pub enum Compiler {
    /// In a child process with limits: a program whose `main` starts with
    /// [`serve_compiler_if_asked`].
    Child(PathBuf),
    /// In this process, where a hostile component can take any amount of time and memory.
    InProcess,
}

/// A plugin that is ready to be instantiated.
pub(crate) struct Linked {
    pub runtime: Arc<WasmRuntime>,
    pub entry: Entry,
    pub slots: u32,
}

pub(crate) fn cache_entry(
    sandbox: &SandboxState,
    runtime: &WasmRuntime,
    inspection: &Inspection,
) -> CacheEntry {
    let hash = inspection.digest.trim_start_matches("sha256:");
    CacheEntry::new(
        sandbox.compiled_dir.clone(),
        format!("{hash}-{:016x}.cwasm", runtime.fingerprint),
    )
}

/// Loads a plugin's code from the cache, compiling it first if it is missing or damaged. Loading
/// alone never waits: that starts no threads, which saves 6% of a `paddock call`.
pub(crate) async fn link(
    sandbox: Arc<SandboxState>,
    source: Source,
    inspection: Arc<Inspection>,
) -> Result<Linked, LoadError> {
    let runtime = sandbox.runtime(&inspection)?;
    let entry = cache_entry(&sandbox, &runtime, &inspection);
    let cache =
        CodeCache { engine: runtime.engine.clone(), entry, is_module: inspection.is_module };
    let code = match cache.load() {
        Ok(code) => code,
        Err(_) => {
            // Moves to the guests' threads, so that the compiler does not depend on one caller's.
            yield_now().await;
            let _claim = cache.entry.claim().await;
            match cache.load() {
                Ok(compiled_meanwhile) => compiled_meanwhile,
                Err(_) => {
                    let code =
                        compile_source(&sandbox, source, &inspection, runtime.target).await?;
                    blocking(cache, move |cache| cache.store(&code).map_err(LoadError::compile))
                        .await?
                }
            }
        }
    };
    let needs = match &code {
        Code::Component(component) => component.resources_required(),
        Code::Module(module) => Some(module.resources_required()),
    };
    Ok(Linked {
        entry: Entry::link(&code, &runtime, &inspection)?,
        slots: engine::slots_for(needs, inspection.async_parts)?,
        runtime,
    })
}

async fn compile_source(
    sandbox: &SandboxState,
    source: Source,
    inspection: &Inspection,
    target: Target,
) -> Result<Vec<u8>, LoadError> {
    let _one_of_few = sandbox.compilers.acquire().await;
    let digest = inspection.digest.clone();
    let wasm = blocking(source, move |source| source.read_exactly(&digest)).await?;
    match &sandbox.compiler {
        Compiler::Child(program) => child::compile(program, target, &wasm, child::MAX_TIME).await,
        Compiler::InProcess => {
            blocking(wasm, move |wasm| compile(target, &wasm).map_err(LoadError::compile)).await
        }
    }
}

async fn blocking<I: Send + 'static, T: Send + 'static>(
    input: I,
    work: impl FnOnce(I) -> Result<T, LoadError> + Send + 'static,
) -> Result<T, LoadError> {
    spawn_blocking(|| work(input)).await.map_err(LoadError::compile)?
}

fn compile(target: Target, wasm: &[u8]) -> anyhow::Result<Vec<u8>> {
    let engine = Engine::new(&target.config())?;
    if wasmparser::Parser::is_core_wasm(wasm) {
        Ok(engine.precompile_module(wasm)?)
    } else {
        Ok(engine.precompile_component(wasm)?)
    }
}

enum Code {
    Component(Component),
    Module(Module),
}

struct CodeCache {
    engine: Engine,
    entry: CacheEntry,
    is_module: bool,
}

#[expect(unsafe_code, reason = "loading native code cannot be checked by the compiler")]
impl CodeCache {
    fn load(&self) -> wasmtime::Result<Code> {
        self.entry.verify(|_| {})?;
        let (engine, path) = (&self.engine, self.entry.path());
        // SAFETY: the file is this user's own, its checksum shows that it is what `store` wrote
        // under this name, and entries are replaced whole, never changed in place.
        unsafe {
            match self.is_module {
                true => Module::deserialize_file(engine, path).map(Code::Module),
                false => Component::deserialize_file(engine, path).map(Code::Component),
            }
        }
    }

    fn store(&self, code: &[u8]) -> wasmtime::Result<Code> {
        // Code mapped from a file is shared between processes, and paged in only as needed.
        if self.entry.write(code).is_ok()
            && let Ok(mapped) = self.load()
        {
            return Ok(mapped);
        }
        // SAFETY: `code` is the output of `compile`.
        unsafe {
            match self.is_module {
                true => Module::deserialize(&self.engine, code).map(Code::Module),
                false => Component::deserialize(&self.engine, code).map(Code::Component),
            }
        }
    }
}
