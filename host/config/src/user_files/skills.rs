//! Skills: folders with a SKILL.md, as <https://agentskills.io> specifies them.

use std::path::Path;

use paddock_agent::Skill;
use serde::Deserialize;

use super::{UserFiles, front_matter};

/// Of two skills with one name, the first counts.
const FOLDERS: [&str; 2] = [".agents/skills", ".claude/skills"];

/// Other keys are ignored. `allowed-tools`, above all, approves nothing.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct SkillFields {
    name: Option<String>,
    description: Option<String>,
    /// It is for the user to call, so the model is not told of it.
    #[serde(default)]
    disable_model_invocation: bool,
}

impl UserFiles<'_> {
    pub fn skills(&mut self) -> Vec<Skill> {
        let mut skills: Vec<Skill> = Vec::new();
        for parent in FOLDERS.map(|folder| self.config.workspace.join(folder)) {
            for folder in self.list(&parent).iter().filter(|path| path.is_dir()) {
                let file = folder.join("SKILL.md");
                let skill = self.or_note(&file, self.skill(&file)).flatten();
                skills.extend(skill.filter(|new| skills.iter().all(|old| old.name != new.name)));
            }
        }
        skills
    }

    fn skill(&self, file: &Path) -> Result<Option<Skill>, String> {
        let (path, text) = self.read(file)?;
        let (fields, _) = front_matter::parse::<SkillFields>(&text)?;
        let skill = Skill {
            name: front_matter::name(fields.name, file.parent().and_then(Path::file_name))?,
            description: front_matter::description(fields.description.as_deref())?,
            file: self.display(&path),
            path,
        };
        Ok((!fields.disable_model_invocation).then_some(skill))
    }
}
