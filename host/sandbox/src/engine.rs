//! Wasmtime's settings, and the pool that instances live in.

use std::hash::{DefaultHasher, Hash, Hasher};

use wasmparser::WasmFeatures;
use wasmtime::{
    Config, Enabled, Engine, PoolingAllocationConfig, ResourcesRequired, WasmBacktraceDetails,
    component::Linker,
};

use crate::{
    LoadError,
    call::{self, Guest},
    capacity,
    threads::Ticker,
};

/// What every guest may use: WebAssembly 3.0, which has exceptions and garbage collection.
pub(crate) const FEATURES: WasmFeatures =
    WasmFeatures::WASM3.union(WasmFeatures::COMPONENT_MODEL).difference(WasmFeatures::THREADS);
pub(crate) const ASYNC_FEATURES: WasmFeatures = FEATURES.union(WasmFeatures::CM_ASYNC);

const MAX_SLOTS_PER_CALL: u32 = 16;
const TABLES_PER_SLOT: u32 = 4;
const MAX_TABLE_ELEMENTS: usize = 1 << 18;
const MAX_CORE_INSTANCES: u32 = 1000;

/// How guest memory is laid out. Code compiled for one layout does not run in the other.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Layout {
    /// Reserves about 1.4 TiB of address space, and needs no bounds checks.
    Pooled,
    /// For a process that may not reserve that much. Slower to start and to run.
    Compact,
}

/// The engine that code is compiled for.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Target {
    pub layout: Layout,
    /// Async support slows every call of an engine, so async components have one of their own.
    /// Saves 9% of an MCP echo.
    pub is_async: bool,
}

/// Everything that running guests needs. Made on first use.
pub(crate) struct WasmRuntime {
    pub engine: Engine,
    pub target: Target,
    pub linker: Linker<Guest>,
    pub ticker: Ticker,
    /// Differs between engines that cannot run each other's code.
    pub fingerprint: u64,
}

impl Target {
    /// The settings that compiled code depends on.
    pub fn config(self) -> Config {
        let mut config = Config::new();
        config
            .wasm_features(WasmFeatures::all(), false)
            .wasm_features(if self.is_async { ASYNC_FEATURES } else { FEATURES }, true)
            .concurrency_support(self.is_async)
            .epoch_interruption(true)
            .wasm_backtrace_details(WasmBacktraceDetails::Disable)
            // Both only slow down loading: traps are reported by function, not by instruction.
            .generate_address_map(false)
            .native_unwind_info(false)
            // Python needs over 1 MiB to reach its own limit of 1,000 nested calls.
            .max_wasm_stack(4 << 20)
            .async_stack_size(6 << 20);
        if self.layout == Layout::Compact {
            config
                .memory_reservation(0)
                .memory_guard_size(64 << 10)
                .memory_reservation_for_growth(16 << 20);
        }
        config
    }
}

impl WasmRuntime {
    pub fn new(is_async: bool) -> wasmtime::Result<Self> {
        let [pooled, compact] =
            [Layout::Pooled, Layout::Compact].map(|layout| Target { layout, is_async });
        let (engine, target) =
            match Engine::new(pooled.config().allocation_strategy(pool(is_async))) {
                Ok(engine) => (engine, pooled),
                Err(_) => (Engine::new(&compact.config())?, compact),
            };
        let mut fingerprint = DefaultHasher::new();
        (env!("CARGO_PKG_VERSION"), engine.precompile_compatibility_hash()).hash(&mut fingerprint);
        Ok(Self {
            linker: call::linker(&engine, is_async)?,
            ticker: Ticker::start(engine.clone())?,
            fingerprint: fingerprint.finish(),
            engine,
            target,
        })
    }
}

/// How many slots one instance takes.
pub(crate) fn slots_for(
    needs: Option<ResourcesRequired>,
    async_parts: u32,
) -> Result<u32, LoadError> {
    let slots = needs.map(|n| n.num_memories.max(n.num_tables.div_ceil(TABLES_PER_SLOT)).max(1));
    let slots = slots.map(|slots| slots.max(async_parts));
    slots.filter(|slots| *slots <= MAX_SLOTS_PER_CALL).ok_or_else(|| {
        let tables = MAX_SLOTS_PER_CALL * TABLES_PER_SLOT;
        LoadError::Compile(format!(
            "it has over {MAX_SLOTS_PER_CALL} memories or {tables} tables, or over \
             {MAX_SLOTS_PER_CALL} async parts"
        ))
    })
}

/// Saves 64% of an MCP echo.
fn pool(is_async: bool) -> PoolingAllocationConfig {
    let slots = capacity::SLOTS;
    // Keeping memory resident saves 31% of an MCP echo.
    // With a scan only dirty pages are cleared by hand; without one, all that stays resident is.
    let can_scan = PoolingAllocationConfig::is_pagemap_scan_available();
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(slots)
        // An async call needs one for each part that waits, and one to deliver their results.
        .total_stacks(if is_async { 2 * slots } else { slots })
        // Any call may need one more, for its collected heap.
        .total_memories(2 * slots)
        .total_gc_heaps(slots)
        .total_tables(slots * TABLES_PER_SLOT)
        .total_core_instances(slots * MAX_CORE_INSTANCES)
        .max_core_instances_per_component(MAX_CORE_INSTANCES)
        .max_memories_per_module(MAX_SLOTS_PER_CALL)
        .max_tables_per_module(MAX_SLOTS_PER_CALL * TABLES_PER_SLOT)
        .table_elements(MAX_TABLE_ELEMENTS)
        .max_core_instance_size(16 << 20)
        .max_component_instance_size(16 << 20)
        .max_unused_warm_slots(16)
        .pagemap_scan(Enabled::Auto)
        .linear_memory_keep_resident(if can_scan { 2 << 20 } else { 64 << 10 })
        .table_keep_resident(64 << 10);
    pool
}
