//! `paddock:host/tools` and `paddock:host/content-tools`: a guest's calls to its agent's tools.

use paddock_protocol::{Content, Part};
use wasmtime::component::{ComponentType, Linker, Lower};

use super::{Context, Guest, whole::call_whole};

pub(super) fn add_to_linker(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    let mut tools = linker.instance("paddock:host/tools@0.1.0")?;
    tools.func_wrap("names", |guest: Context<'_>, (): ()| {
        Ok((guest.data().nested.as_ref().map(|tools| tools.names()).unwrap_or_default(),))
    })?;
    tools.func_wrap_async(
        "call",
        |mut guest: Context<'_>, (name, arguments): (String, String)| {
            Box::new(async move {
                Ok((guest
                    .data_mut()
                    .call_tool(name, arguments)
                    .await?
                    .map(|content| content.to_text()),))
            })
        },
    )?;

    let mut tools = linker.instance("paddock:host/content-tools@0.1.0")?;
    tools.func_wrap_async(
        "call",
        |mut guest: Context<'_>, (name, arguments): (String, String)| {
            Box::new(async move {
                Ok((guest.data_mut().call_tool(name, arguments).await?.map(WitContent::from),))
            })
        },
    )?;
    tools.func_wrap_async(
        "call-whole",
        |mut guest: Context<'_>, (name, arguments): (String, String)| {
            Box::new(async move {
                Ok((call_whole(guest.data_mut(), name, arguments).await?.map(WitContent::from),))
            })
        },
    )
}

#[derive(ComponentType, Lower)]
#[component(record)]
struct WitContent {
    parts: Vec<WitPart>,
    notes: Vec<String>,
    more: Option<WitMore>,
}

#[derive(ComponentType, Lower)]
#[component(variant)]
enum WitPart {
    #[component(name = "text")]
    Text(String),
    #[component(name = "json")]
    Json(String),
    #[component(name = "bytes")]
    Bytes(WitBlob),
}

#[derive(ComponentType, Lower)]
#[component(record)]
struct WitBlob {
    #[component(name = "media-type")]
    media_type: String,
    data: Vec<u8>,
}

#[derive(ComponentType, Lower)]
#[component(record)]
struct WitMore {
    reason: String,
    next: Option<String>,
    largest: Option<String>,
}

impl From<Content> for WitContent {
    fn from(Content { parts, notes, more }: Content) -> Self {
        let part = |part| match part {
            Part::Text(text) => WitPart::Text(text),
            Part::Json(json) => WitPart::Json(json),
            Part::Bytes { media_type, data } => WitPart::Bytes(WitBlob { media_type, data }),
        };
        let json = |arguments| serde_json::Value::Object(arguments).to_string();
        let more = more.map(|more| WitMore {
            reason: more.reason,
            next: more.next.map(json),
            largest: more.largest.map(json),
        });
        Self { parts: parts.into_iter().map(part).collect(), notes, more }
    }
}
