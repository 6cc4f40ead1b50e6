//! What is known of hosted models. `build.rs` writes it, and only the line asked for is decoded.
//! That saves 6% of a run of one request.

use paddock_agent::{ModelInfo, Price};
use serde::Deserialize;

/// A line end, and then `PROVIDER/MODEL`, a tab and a [`KnownModel`] on each line.
static LINES: &str = include_str!(concat!(env!("OUT_DIR"), "/catalog.txt"));

#[derive(Deserialize)]
pub(crate) struct KnownModel {
    pub context_window: u64,
    pub output_limit: Option<u64>,
    pub sees_pictures: Option<bool>,
    pub price: Option<Price>,
}

/// Every model in the catalogue, as `PROVIDER/MODEL`.
pub fn known_models() -> impl Iterator<Item = &'static str> {
    LINES.lines().filter_map(|line| Some(line.split_once('\t')?.0))
}

/// Whether the model's price is the catalogue's, and not one that its table sets.
pub fn has_list_price(model: &ModelInfo) -> bool {
    model.price == find(&model.provider, &model.name).and_then(|known| known.price)
}

pub(crate) fn find(provider: &str, model: &str) -> Option<KnownModel> {
    [Some(model), without_date(model)].into_iter().flatten().find_map(|model| {
        let key = format!("\n{provider}/{model}\t");
        let start = memchr::memmem::find(LINES.as_bytes(), key.as_bytes())? + key.len();
        serde_json::from_str(LINES[start..].lines().next()?).ok()
    })
}

/// A snapshot's name is its model's, with `-20260928` or `-2026-09-28` after it.
fn without_date(model: &str) -> Option<&str> {
    let is_date = |rest: &str| rest.replace('-', "").parse::<u32>().is_ok_and(|n| n >= 10_000_000);
    let mut dates = model.match_indices("-20").filter(|(at, _)| is_date(&model[*at..]));
    dates.next().map(|(at, _)| &model[..at])
}
