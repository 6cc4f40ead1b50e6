//! Which of the files that Python opens count as read by the agent.

use serde_json::{Value, json};

use crate::mcp::client::{Client, failure, success};
use crate::support::{Has, Project};

const CONFIG: &str = "[plugins.files]\nfs_write = ['.']\n\
    [plugins.python]\nlike = 'files'\ntimeout = '2m'\n";

#[track_caller]
fn run(client: &mut Client, code: &str) {
    success(&client.call("run_python", json!({"code": code})));
}

fn overwrite(client: &mut Client, path: &str) -> Value {
    client.call("write_file", json!({"path": path, "content": "new"}))
}

#[test]
fn every_file_that_a_program_opens_by_name_counts_as_read() {
    let project = Project::configured(CONFIG);
    project.write("helper.py", "");
    for number in 0..20 {
        project.write(&format!("{number}.txt"), "old");
    }
    let mut client = Client::start(&project, &[]);
    let code = "import helper, importlib.metadata, pathlib\n\
        importlib.metadata.version('leather'); pathlib.Path('setup.py').is_file()\n\
        try: import absent\nexcept ImportError: pass\n\
        for number in range(20): print(open(f'{number}.txt').read())";
    run(&mut client, code);
    project.write("19.txt", "the user's");
    failure(&overwrite(&mut client, "19.txt")).has("has changed since");
    run(&mut client, code);
    success(&overwrite(&mut client, "19.txt"));
}

#[test]
fn importing_testing_or_searching_a_file_does_not_count_as_reading_it() {
    let project = Project::configured(CONFIG);
    project.write("helper.py", "def fail(): 1 / 0\n");
    project.write("tests/test_it.py", "def test_it(): open('helper.py').close()\n");
    let mut client = Client::start(&project, &[]);
    success(&client.call("read_file", json!({"path": "helper.py"})));
    project.write("helper.py", "def fail(): 2 / 0  # the user's\n");
    for code in [
        "import helper, traceback\ntry: helper.fail()\nexcept Exception: traceback.print_exc()",
        "import runpy; runpy.run_path('helper.py')",
        "import pytest; assert pytest.main(['tests']) == 0",
        "import glob\nfor name in glob.glob('*.py'): open(name).read()",
    ] {
        run(&mut client, code);
        failure(&overwrite(&mut client, "helper.py")).has("has changed since");
    }
}
