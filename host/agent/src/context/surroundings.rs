//! The date and the workspace's top level. An agent's system prompt keeps those of its start, so
//! that providers' caches hold; it hears of changes with its follow-ups.

use std::{
    path::Path,
    sync::Arc,
    time::{Duration, UNIX_EPOCH},
};

use paddock_grants::{Access, Grant};

use crate::{
    AgentId, ToolInfo, TopLevelEntry, budget::estimate::weigh, context::text::clip, tree::Tree,
};

const DAY_SECONDS: u64 = 24 * 60 * 60;
/// 9999-12-31, the last that can be written.
const LAST_DAY: u64 = 2_932_896;
/// The most that the list of names may weigh.
const LISTING_WEIGHT: u64 = 120;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Surroundings {
    /// Since the Unix epoch, in UTC.
    day: u64,
    top_level: Arc<[TopLevelEntry]>,
}

impl Surroundings {
    pub fn date(&self) -> String {
        let weekday = ["Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed"][(self.day % 7) as usize];
        let time =
            humantime::format_rfc3339(UNIX_EPOCH + Duration::from_secs(self.day * DAY_SECONDS));
        format!("Today is {weekday} {} (UTC).", &time.to_string()[.."YYYY-MM-DD".len()])
    }

    /// The entries of `workspace` that one of `tools` may read under its grant, if there are any.
    pub fn listing(&self, workspace: &Path, tools: &[(&ToolInfo, Grant)]) -> Option<String> {
        let visible = self.top_level.iter().filter(|entry| {
            let path = workspace.join(&entry.name);
            tools.iter().any(|(tool, grant)| {
                entry.plugins.contains(&tool.plugin)
                    && grant.refuses_path(&path, Access::Read).is_none()
            })
        });
        let (mut names, mut weight) = (String::new(), 0);
        for entry in visible {
            let name = format!(" {}{}", shown(&entry.name), if entry.is_folder { "/" } else { "" });
            weight += weigh(&name);
            if weight > LISTING_WEIGHT {
                names += " (and more)";
                break;
            }
            names += &name;
        }
        (!names.is_empty()).then(|| format!("The workspace's top level:{names}"))
    }
}

/// Quoted unless it is plain, so that a name cannot pass for words of the prompt.
fn shown(name: &str) -> String {
    let name = clip(name, 60);
    let is_plain = name.chars().all(|letter| letter.is_alphanumeric() || "._-".contains(letter));
    if is_plain { name } else { format!("{name:?}") }
}

impl Tree {
    pub fn present_surroundings(&self) -> Surroundings {
        let day = (self.clock.now_ms / 1000 / DAY_SECONDS).min(LAST_DAY);
        Surroundings { day, top_level: self.config.top_level.clone() }
    }

    /// What an agent that knows `old` must be told of `new`, as far as it may see.
    pub fn news(&self, id: AgentId, old: &Surroundings, new: &Surroundings) -> Option<String> {
        if old == new {
            return None;
        }
        let toolbox = self.toolbox(id);
        let tools = self.prompt_builder(id, &toolbox).usable_tools();
        let [before, now] = [old, new].map(|it| it.listing(&self.config.workspace, &tools));
        let date = (old.day != new.day).then(|| new.date());
        let listing = (before != now)
            .then(|| now.unwrap_or_else(|| "The workspace's top level is empty.".to_owned()));
        let changes: Vec<_> = date.into_iter().chain(listing).collect();
        (!changes.is_empty()).then(|| format!("[Update: {}]", changes.join(" ")))
    }

    /// What the agent has been told since its system prompt was written.
    pub fn news_since_start(&self, id: AgentId) -> Option<String> {
        self.news(id, &self.agents[id].first_surroundings, &self.agents[id].surroundings)
    }
}
