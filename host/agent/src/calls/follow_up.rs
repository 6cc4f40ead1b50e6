//! `call_sub_agent {agent_id, goal}`: a parent's follow-up to a child that has ended.

use paddock_text::hint;

use crate::{
    AgentId,
    context::{conversation::PINNED, text::clip},
    tree::Tree,
};

impl Tree {
    /// Wakes the child of `parent` that is called `name`, with its context, rights and budget.
    pub fn follow_up(
        &mut self,
        parent: AgentId,
        name: &str,
        message: String,
    ) -> Result<AgentId, String> {
        let children = || {
            let agents = (0..).map(AgentId).zip(self.agents.iter());
            agents.filter(|(_, agent)| agent.parent == Some(parent))
        };
        let Some((id, child)) = children().find(|(_, child)| *child.agent_id == *name) else {
            let name = clip(name, 64);
            let hint = hint(&name, children().map(|(_, child)| &*child.agent_id));
            return Err(format!("`{name}` is not one of your sub-agents; {hint}"));
        };
        // A child is at work only while a call in its parent's batch waits for it.
        if self.agents[parent].batch.slots.iter().any(|slot| slot.child == Some(id)) {
            return Err(format!(
                "{name} has a task in this turn already; ask again after its answer"
            ));
        } else if child.conversation.messages().len() < PINNED {
            return Err(format!("the context of {name} was not recorded; start a new sub-agent"));
        }
        self.abandon_batch(id);
        self.queue_message(id, message);
        self.accept_ending(id);
        self.reopen(id);
        Ok(id)
    }
}
