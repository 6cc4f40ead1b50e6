use std::{io, path::PathBuf, sync::Arc};

use paddock_grants::{Access, CallGrant};
use paddock_protocol::Content;
use wasmtime::component::{ResourceTable, Val};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView, p2::pipe::MemoryInputPipe};
use wasmtime_wasi_http::{WasiHttpCtxView, WasiHttpView};

use super::{Call, NestedTools, clock::Clock, memory::MemoryMeter, output::Capture};
use crate::{
    files::{FileGuard, GuardView},
    limits::saturate,
    net::NetGuard,
    plugin::Loaded,
    report::Report,
};

/// Random bytes are made on the host, where no tick interrupts.
const MAX_RANDOM_BYTES: u64 = 1 << 20;

/// The host's side of one instance.
pub(crate) struct Guest {
    pub(super) plugin: Arc<Loaded>,
    pub(super) memory: MemoryMeter,
    pub(super) nested: Option<Arc<dyn NestedTools>>,
    pub(super) largest_pieces: super::linker::LargestPieces,
    pub(super) report: Report,
    wasi: WasiCtx,
    net: NetGuard,
    table: ResourceTable,
    files: FileGuard,
    grant: CallGrant,
    clock: Clock,
}

/// Where a guest's standard output and error go.
pub(super) struct Streams {
    pub log: Capture,
    /// A command's standard output is its result. Any other guest's goes to the log.
    pub stdout: Option<Capture>,
}

impl Guest {
    pub(super) fn new(
        plugin: Arc<Loaded>,
        Call { grant, changes, nested, .. }: Call,
        wasi: WasiCtx,
        report: Report,
        clock: Clock,
    ) -> Self {
        let Loaded { shared, limits, secrets, .. } = &*plugin;
        let mut table = ResourceTable::new();
        table.set_max_capacity(saturate(limits.max_handles));
        Self {
            memory: MemoryMeter::new(limits.max_memory, report.clone()),
            files: shared.files.guard(grant.clone(), limits, changes, report.clone()),
            net: shared.network.guard(grant.clone(), limits, secrets.clone(), report.clone()),
            plugin,
            nested,
            largest_pieces: Default::default(),
            wasi,
            table,
            grant,
            report,
            clock,
        }
    }

    pub(super) fn files(&mut self) -> GuardView<'_> {
        GuardView { guard: &mut self.files, table: &mut self.table }
    }

    pub(super) fn deny_sockets(&self, target: &str) {
        let reason = "tools have no sockets, only wasi:http";
        self.report.deny(self.grant.forbid(Access::Network, target.to_owned(), reason));
    }

    pub(super) async fn call_tool(
        &mut self,
        name: String,
        arguments: String,
    ) -> wasmtime::Result<Result<Content, String>> {
        let Self { plugin, nested: Some(tools), clock, report, .. } = self else {
            return Ok(Err("no tools can be called from here".to_owned()));
        };
        let (name, arguments) = (plugin.secrets.blank(name), plugin.secrets.blank(arguments));
        let answer = clock.stopped_for(async move { tools.call(name, arguments).await }).await;
        Ok(answer.ok_or_else(|| report.breach(plugin.limits.timeout_breach()))?)
    }

    /// Closes what the guest left open, then keeps or takes back its writes.
    pub(super) fn finish(mut self, keep: bool) -> io::Result<Vec<PathBuf>> {
        // In the other order, an upload that was cut off would end as if it were whole.
        drop(self.net);
        drop(self.table);
        self.files.finish(keep)
    }
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

impl WasiHttpView for Guest {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        self.net.view(&mut self.table)
    }
}

impl Streams {
    pub fn new(plugin: &Loaded, report: &Report) -> Self {
        let stdout = || Capture::result(plugin.limits.max_output, report.clone());
        let stdout = plugin.inspection.is_command.then(stdout);
        Self { log: Capture::log(plugin.limits.max_log), stdout }
    }

    /// A context with nothing of the host's in it. A command's `arguments` move into it.
    pub fn context(&self, plugin: &Loaded, arguments: &mut Vec<Val>) -> WasiCtx {
        let mut wasi = WasiCtx::builder();
        wasi.arg(&plugin.name)
            .envs(&plugin.env)
            .initial_cwd("/")
            .stdout(self.stdout.as_ref().unwrap_or(&self.log).clone())
            .stderr(self.log.clone())
            .max_random_size(MAX_RANDOM_BYTES)
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false);
        if plugin.inspection.is_command {
            for given in arguments.drain(..) {
                let Val::Option(Some(given)) = given else { continue };
                match *given {
                    Val::String(stdin) => _ = wasi.stdin(MemoryInputPipe::new(stdin)),
                    Val::List(args) => args.iter().for_each(|arg| {
                        if let Val::String(arg) = arg {
                            wasi.arg(arg);
                        }
                    }),
                    _ => {}
                }
            }
        }
        wasi.build()
    }
}
