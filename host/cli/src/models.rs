//! `paddock models`.

use indicatif::HumanCount;
use paddock_runtime::{
    Paddock,
    models::{ModelConfig, ModelInfo, Price, default_models, known_models},
};
use serde::Serialize;

use crate::{
    exit,
    terminal::{self, safe_line},
};

/// List the hosted models whose limits and prices are known; nothing is sent
#[derive(clap::Args)]
#[command(after_help = "Example:\n  paddock models anthropic")]
pub struct Args {
    /// Only those of this provider, or with this in their name
    filter: Option<String>,
    /// Print them as JSON, with every rate
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct ListedModel {
    /// What `--model` takes.
    id: &'static str,
    is_default: bool,
    #[serde(flatten)]
    info: ModelInfo,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let filter = args.filter.unwrap_or_default().to_lowercase();
    let is_provider = default_models().any(|default| default.provider == filter);
    let is_wanted = |id: &&str| match is_provider {
        true => id.starts_with(&format!("{filter}/")),
        false => id.to_lowercase().contains(&filter),
    };
    let defaults: Vec<_> = default_models().map(|default| default.name()).collect();
    let mut listed = Vec::new();
    for id in known_models().filter(is_wanted) {
        let info = ModelConfig { name: id.into(), ..ModelConfig::default() }.info()?;
        listed.push(ListedModel { id, is_default: defaults.iter().any(|name| name == id), info });
    }
    if listed.is_empty() {
        return Err(exit::usage(format!(
            "no known model matches `{filter}`; any other can still be named as PROVIDER/MODEL"
        )));
    }
    if args.json {
        return Ok(terminal::out_json(&listed)?);
    }
    let header =
        ["MODEL", "WINDOW", "OUTPUT", "$/M IN", "$/M OUT", "PICTURES", ""].map(String::from);
    let rows: Vec<_> = [header].into_iter().chain(listed.iter().map(row)).collect();
    Ok(terminal::out_table(&rows)?)
}

fn row(ListedModel { id, is_default, info }: &ListedModel) -> [String; 7] {
    let rate =
        |rate: fn(Price) -> f64| info.price.map_or("?".into(), |price| rate(price).to_string());
    [
        safe_line(id, 100),
        HumanCount(info.context_window).to_string(),
        HumanCount(info.output_ceiling.unwrap_or(info.max_output_tokens)).to_string(),
        rate(|price| price.input),
        rate(|price| price.output),
        if info.sees_pictures { "sent" } else { "no" }.into(),
        if *is_default { "default" } else { "" }.into(),
    ]
}

/// Says which model will be used, if the user named none.
pub fn announce_default(paddock: &Paddock) {
    for choice in paddock.project().models().values() {
        if let Some(variable) = choice.chosen_by_key() {
            let name = &choice.config.name;
            terminal::note(&format!(
                "using {name}, since {variable} is set; --model chooses another"
            ));
        }
    }
}
