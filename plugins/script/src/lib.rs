//! The `script` plugin: QuickJS, with the calling agent's tools as its only way out.
//! What a script sees is defined in `prelude.js`.

use rquickjs::context::EvalOptions;
use rquickjs::prelude::Func;
use rquickjs::{Context, Ctx, Exception, Function, Object, Runtime, Value};

use paddock::host::tools;

wit_bindgen::generate!({
    path: ["../../wit/host", "../../wit/script"],
    world: "paddock:script/script",
    generate_all,
});

#[unsafe(link_section = "paddock:wit")]
static _WIT: [u8; include_bytes!("../../../wit/script/script.wit").len()] =
    *include_bytes!("../../../wit/script/script.wit");

#[unsafe(link_section = "paddock:manifest")]
static _MANIFEST: [u8; include_bytes!("../plugin.toml").len()] = *include_bytes!("../plugin.toml");

/// Small enough that QuickJS throws, with a line number, before the sandbox's own stack runs out.
const STACK_BYTES: usize = 256 << 10;

struct Script;

export!(Script);

impl Guest for Script {
    fn run_script(code: String) -> Result<String, String> {
        run(&code).unwrap_or_else(|error| Err(format!("the JavaScript engine failed: {error}")))
    }
}

fn run(code: &str) -> rquickjs::Result<Result<String, String>> {
    let runtime = Runtime::new()?;
    runtime.set_max_stack_size(STACK_BYTES);
    runtime.set_host_promise_rejection_tracker(Some(Box::new(|ctx, promise, reason, handled| {
        let track = ctx.globals().get::<_, Function>("__trackRejection");
        let _ = track.and_then(|track| track.call::<_, ()>((promise, reason, handled)));
    })));
    let context = Context::full(&runtime)?;
    let outcome = context.with(|ctx| {
        let start: Function = evaluate(&ctx, "prelude", include_str!("prelude.js"))?.get()?;
        let finish: Function =
            start.call((code, tools::names(), Func::from(call_tool), Func::from(compile)))?;
        if let Err(error) = ctx.drain_jobs() {
            return Ok(Err(error.to_string()));
        }
        let outcome: Object = finish.call(())?;
        let text = outcome.get("text")?;
        Ok(if outcome.get("failed")? { Err(text) } else { Ok(text) })
    });
    // The instance ends with this call, so freeing each object would be wasted work.
    std::mem::forget((context, runtime));
    outcome
}

/// The opening shares the script's first line, so that line numbers stay the script's own.
fn compile(ctx: Ctx<'_>, code: String) -> rquickjs::Result<Value<'_>> {
    evaluate(&ctx, "script", &format!("(async function () {{{code}\n}})"))
}

fn evaluate<'js>(ctx: &Ctx<'js>, name: &str, source: &str) -> rquickjs::Result<Value<'js>> {
    let mut options = EvalOptions::default();
    options.strict = false;
    options.filename = Some(name.to_owned());
    ctx.eval_with_options(source, options)
}

fn call_tool(ctx: Ctx<'_>, name: String, arguments: String) -> rquickjs::Result<String> {
    tools::call(&name, &arguments).map_err(|text| Exception::throw_message(&ctx, &text))
}
