//! `sed`, as GNU's. The library's spoils the text of `a`, `i` and `c`, and all that is not UTF-8.

mod machine;
mod parse;
mod progress;
mod replacement;
mod script;
mod streams;

use machine::Machine;
use script::{Action, Script, Substitution};
use streams::Reader;

use crate::call::{About, Call, Done};
use crate::fs;
use crate::options::{Known, Options};

pub const OPTIONS: Known = "n|quiet|silent e|expression= f|file= E|r|regexp-extended i|in-place? \
    s|separate z|null-data l|line-length= u|unbuffered follow-symlinks sandbox";

pub async fn sed(call: &mut Call<'_>, mut options: Options) -> Done {
    let text = script_text(call, &mut options).await?;
    let script = parse::parse(&text, options.has("E"))?;
    let end = options.line_end();
    let mut machine = Machine {
        is_quiet: options.has("n") || text == "#n" || text.starts_with("#n\n"),
        is_in_place: options.has("i"),
        end,
        wrap: options.number("l")?.unwrap_or(70),
        written: written_files(&script).map(|name| (name, Default::default())).collect(),
        ..Machine::default()
    };
    if machine.is_in_place && options.operands.is_empty() {
        call.failure_status = 4;
        return Err("no input files".into());
    }
    let inputs = options.inputs();
    for names in inputs.chunks(if options.has("s") || options.has("i") { 1 } else { inputs.len() })
    {
        match options.value("i") {
            _ if machine.exit_status.is_some() => break,
            Some(suffix) => edit(call, &mut machine, &script, names[0], suffix).await?,
            None => machine.run(&script, Reader::new(names, end), call).await?,
        }
    }
    for (name, writer) in &machine.written {
        call.write(name, &writer.bytes, false).await?;
    }
    if call.status == 0 {
        call.status = machine.exit_status.unwrap_or(0) as i32;
    }
    Ok(())
}

async fn script_text(call: &Call<'_>, options: &mut Options) -> Done<String> {
    let mut parts = Vec::new();
    for (name, value) in &options.given {
        match *name {
            "e" => parts.push(value.clone()),
            "f" => {
                let bytes = call.read(value).await?;
                parts.push(
                    bashkit::bytes_to_text(bytes.strip_suffix(b"\n").unwrap_or(&bytes)).into(),
                );
            }
            _ => {}
        }
    }
    match (parts.is_empty(), options.operands.is_empty()) {
        (true, true) => Err("no script given".into()),
        (true, false) => Ok(options.operands.remove(0)),
        (false, _) => Ok(parts.join("\n")),
    }
}

/// The files of `w`, which are emptied even if nothing is written to them.
fn written_files(script: &Script) -> impl Iterator<Item = &str> {
    script.steps.iter().filter_map(|step| match &step.action {
        Action::File('w' | 'W', name)
        | Action::Substitute(Substitution { file: Some(name), .. }) => Some(name.as_str()),
        _ => None,
    })
}

async fn edit<'a>(
    call: &mut Call<'_>,
    machine: &mut Machine<'a>,
    script: &'a Script,
    name: &str,
    suffix: &str,
) -> Done {
    let path = call.path(name);
    let original = match fs::read(&path) {
        Ok(bytes) => bytes,
        Err(cause) => {
            call.status = if fs::is_dir(&path) { 4 } else { 2 };
            return call.warn(format!("can't read {name}: {cause}")).await;
        }
    };
    machine.run(script, Reader::from_bytes(name, original.clone(), machine.end), call).await?;
    let edited = std::mem::take(&mut machine.out).bytes;
    call.failure_status = 4;
    if !suffix.is_empty() {
        let backup =
            if suffix.contains('*') { suffix.replace('*', name) } else { [name, suffix].concat() };
        fs::write_like(&call.path(&backup), &original, &path).about(&backup)?;
    }
    if edited != original {
        fs::replace(&path, &edited, || fs::mode(&path, true))
            .about(format_args!("couldn't edit {name}"))?;
    }
    Ok(())
}
