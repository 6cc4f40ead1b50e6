//! Uses files and calls other tools, in one call.

use std::fs;

use paddock::host::tools;

wit_bindgen::generate!({ generate_all, inline: "
    package test:files-caller;

    package paddock:host@0.1.0 {
        interface tools {
            call: func(name: string, arguments: string) -> result<string, string>;
        }
    }

    world files-caller {
        import paddock:host/tools@0.1.0;

        export steps: func(steps: list<list<string>>) -> string;
    }
" });

struct FilesCaller;

impl Guest for FilesCaller {
    fn steps(steps: Vec<Vec<String>>) -> String {
        let take = |step: &Vec<String>| match step[0].as_str() {
            "read" => fs::read_to_string(&step[1]).unwrap(),
            "write" => fs::write(&step[1], &step[2]).map(|()| "ok".to_owned()).unwrap(),
            "call" => tools::call("steps", &step[1..].join(" ")).unwrap_or_else(|error| error),
            _ => panic!("unknown step {step:?}"),
        };
        steps.iter().map(take).collect::<Vec<_>>().join("\n")
    }
}

export!(FilesCaller);
