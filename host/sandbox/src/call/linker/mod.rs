//! Everything that a guest can import. `inspect::imports` lists the same by name.

mod key_value;
mod modes;
mod p3;
mod tools;
mod whole;

use std::time::Duration;

use wasmtime::{Engine, StoreContextMut, component::Linker};
use wasmtime_wasi::{
    cli::{WasiCli, WasiCliView},
    p2::bindings::{cli, random, sockets},
    random::{WasiRandom, WasiRandomView},
    sockets::{WasiSockets, WasiSocketsView},
};

pub(super) use self::whole::LargestPieces;
use super::{Guest, command::CommandLine};
use crate::files;

type Context<'a> = StoreContextMut<'a, Guest>;

pub(crate) fn linker(engine: &Engine, is_async: bool) -> wasmtime::Result<Linker<Guest>> {
    let mut linker = Linker::new(engine);
    add_basics(&mut linker)?;
    add_refused_sockets(&mut linker)?;
    files::add_to_linker(&mut linker, Guest::files)?;
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
    add_config(&mut linker)?;
    key_value::add_to_linker(&mut linker)?;
    modes::add_to_linker(&mut linker)?;
    add_reads(&mut linker)?;
    tools::add_to_linker(&mut linker)?;
    add_commands(&mut linker)?;
    if is_async {
        p3::add_to_linker(&mut linker)?;
    }
    Ok(linker)
}

fn add_reads(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    let mut reads = linker.instance("paddock:host/reads@0.1.0")?;
    reads.func_wrap("set-counted", |mut guest: Context<'_>, (are_counted,): (bool,)| {
        guest.data_mut().files.pause_reads(!are_counted);
        Ok(())
    })
}

fn add_commands(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    let mut commands = linker.instance("paddock:host/commands@0.1.0")?;
    commands
        .func_wrap("names", |guest: Context<'_>, (): ()| Ok((guest.data().command_names(),)))?;
    commands.func_wrap_async("run", |mut guest: Context<'_>, (line,): (CommandLine,)| {
        Box::new(async move { Ok((guest.data_mut().run_command(line, None).await?,)) })
    })?;
    commands.func_wrap_async(
        "run-within",
        |mut guest: Context<'_>, (line, milliseconds): (CommandLine, u64)| {
            let time = Some(Duration::from_millis(milliseconds));
            Box::new(async move { Ok((guest.data_mut().run_command(line, time).await?,)) })
        },
    )
}

fn add_basics(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    // Streams, clocks, secure random numbers and standard I/O.
    wasmtime_wasi::p2::add_to_linker_proxy_interfaces_async(linker)?;
    random::insecure::add_to_linker::<_, WasiRandom>(linker, Guest::random)?;
    random::insecure_seed::add_to_linker::<_, WasiRandom>(linker, Guest::random)?;
    cli::exit::add_to_linker::<_, WasiCli>(linker, Guest::cli)?;
    cli::environment::add_to_linker::<_, WasiCli>(linker, Guest::cli)?;
    cli::terminal_input::add_to_linker::<_, WasiCli>(linker, Guest::cli)?;
    cli::terminal_output::add_to_linker::<_, WasiCli>(linker, Guest::cli)?;
    cli::terminal_stdin::add_to_linker::<_, WasiCli>(linker, Guest::cli)?;
    cli::terminal_stdout::add_to_linker::<_, WasiCli>(linker, Guest::cli)?;
    cli::terminal_stderr::add_to_linker::<_, WasiCli>(linker, Guest::cli)
}

/// Some languages import sockets whether they use them or not. The WASI context refuses every
/// use; the three ways in also record it, as their accessors run on each call.
fn add_refused_sockets(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    let options = sockets::network::LinkOptions::default();
    sockets::network::add_to_linker::<_, WasiSockets>(linker, &options, Guest::sockets)?;
    sockets::instance_network::add_to_linker::<_, WasiSockets>(linker, Guest::sockets)?;
    sockets::tcp::add_to_linker::<_, WasiSockets>(linker, Guest::sockets)?;
    sockets::udp::add_to_linker::<_, WasiSockets>(linker, Guest::sockets)?;
    sockets::tcp_create_socket::add_to_linker::<_, WasiSockets>(linker, |guest| {
        guest.deny_sockets("the network by TCP");
        guest.sockets()
    })?;
    sockets::udp_create_socket::add_to_linker::<_, WasiSockets>(linker, |guest| {
        guest.deny_sockets("the network by UDP");
        guest.sockets()
    })?;
    sockets::ip_name_lookup::add_to_linker::<_, WasiSockets>(linker, |guest| {
        guest.deny_sockets("a name server");
        guest.sockets()
    })
}

/// Components in use import either release. They are alike, but do not match each other by name.
fn add_config(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    for release in ["draft", "rc.1"] {
        let mut store = linker.instance(&format!("wasi:config/store@0.2.0-{release}"))?;
        store.func_wrap("get", |guest: Context<'_>, (key,): (String,)| {
            let found = guest.data().plugin.env.iter().find(|(name, _)| *name == key);
            Ok((Ok::<_, StoreError>(found.map(|(_, value)| value.clone())),))
        })?;
        store.func_wrap("get-all", |guest: Context<'_>, (): ()| {
            Ok((Ok::<_, StoreError>(guest.data().plugin.env.clone()),))
        })?;
    }
    Ok(())
}

#[derive(wasmtime::component::ComponentType, wasmtime::component::Lower)]
#[component(variant)]
#[expect(dead_code, reason = "the interface has these errors, but a table in memory has none")]
enum StoreError {
    #[component(name = "upstream")]
    Upstream(String),
    #[component(name = "io")]
    Io(String),
}
