use crate::support::{Has, Project};

#[test]
fn market_research_ends_in_a_report_that_quotes_the_real_files() {
    let project = Project::example("market-research");
    project.write("data/prices.csv", "product,price_eur\nChanged Lamp,77\n");
    let run = project.paddock(&["run", "Research the market", "--events", "events.jsonl"]).ok();

    run.stderr
        .has("scripted model")
        .has("may not write out/report.md")
        .has("under [agents.analyst]")
        .has("total");
    run.stdout.has("Quillglow Flex");
    project
        .read("out/report.md")
        .has("Changed Lamp,77")
        .has("The clip broke")
        .lacks("Lovely colour");
    let events = project.events("events.jsonl");
    let kinds: Vec<_> = events.iter().map(|event| event["type"].as_str().unwrap()).collect();
    let first_end = kinds.iter().position(|kind| *kind == "task.completed").unwrap();
    assert_eq!(kinds[..first_end].iter().filter(|kind| **kind == "sub_agent.launched").count(), 3);
    for event in &events {
        let keys: Vec<_> = event.as_object().unwrap().keys().collect();
        assert_eq!(keys, ["type", "payload", "agent_id", "task_id", "trace_id", "ts"]);
    }
    let denied = events.iter().find(|event| event["type"] == "capability.denied").unwrap();
    denied["trace_id"].as_str().unwrap().has("root/sub_");
}

#[test]
fn code_review_is_fixed_by_one_agent_then_shown_and_undone() {
    let project = Project::example("code-review");
    let before = project.snapshot();
    let run = project.paddock(&["run", "Review src/ and fix what is wrong"]).ok();

    run.stderr.has("started as reviewer").has("started as fixer");
    project.read("src/basket.py").has("/ 100");
    let diff = project.paddock(&["diff", "last"]).ok().stdout;
    diff.has("changed src/basket.py")
        .has("-    return total - total * percent\n")
        .has("changed src/stock.py");
    project.paddock(&["undo", "last"]).ok();
    assert_eq!(project.snapshot(), before);
}
