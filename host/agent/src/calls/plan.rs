//! `update_plan`.

use crate::{AgentId, Fact, Text, calls::arguments::Arguments, tree::Tree};

/// In tokens, however large the context budget is.
const LONGEST_PLAN: u64 = 2000;

impl Tree {
    /// A plan that is too long is refused, since a cut one would lose its last steps unseen.
    pub fn update_plan(&mut self, id: AgentId, arguments: &str) -> Result<Text, String> {
        let plan = Arguments::parse(arguments, &["plan"])?.take::<String>("plan", "a string")?;
        let plan = Text::from(plan.ok_or("`plan` is required")?.trim());
        let budget = self.agents[id].window.budget(&self.config.limits);
        let room = self.estimator(id).unscaled((budget / 10).min(LONGEST_PLAN));
        if plan.weight() > room {
            let (bytes, most) = (plan.len(), plan.bytes_for(room));
            return Err(format!(
                "the plan was not changed: shorten it from {bytes} to under {most} bytes"
            ));
        }
        self.record(id, Fact::Plan(plan.clone()));
        self.agents[id].conversation.memory.plan = Some(plan);
        Ok("saved".into())
    }
}
