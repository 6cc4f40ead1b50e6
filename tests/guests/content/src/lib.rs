//! Returns content, and gets it from other tools.

use paddock::host::content_tools;

wit_bindgen::generate!({ path: "../../../wit/host", generate_all, inline: "
    package test:content;

    world content-guest {
        import paddock:host/content-tools@0.1.0;
        use paddock:host/types@0.1.0.{content};

        export echo: func(value: content) -> content;
        export fail: func(value: content) -> result<_, content>;
        export relay: func(name: string, arguments: string) -> result<content, string>;
        /// Makes the call for each of `arguments`, and returns the last result.
        export relay-whole: func(name: string, arguments: list<string>) -> result<content, string>;
    }
" });

struct ContentGuest;

impl Guest for ContentGuest {
    fn echo(value: Content) -> Content {
        value
    }

    fn fail(value: Content) -> Result<(), Content> {
        Err(value)
    }

    fn relay(name: String, arguments: String) -> Result<Content, String> {
        content_tools::call(&name, &arguments)
    }

    fn relay_whole(name: String, arguments: Vec<String>) -> Result<Content, String> {
        let mut last = Err("no call was made".to_owned());
        for arguments in &arguments {
            last = content_tools::call_whole(&name, arguments);
        }
        last
    }
}

export!(ContentGuest);
