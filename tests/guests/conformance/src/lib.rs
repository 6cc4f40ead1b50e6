//! Tools for the MCP tests, most with the names that the conformance suite calls.

wit_bindgen::generate!({ path: "world.wit" });

#[unsafe(link_section = "paddock:wit")]
#[used]
static WIT: [u8; include_bytes!("../world.wit").len()] = *include_bytes!("../world.wit");

struct Fixtures;

impl Guest for Fixtures {
    fn test_simple_text() -> String {
        "some text".to_owned()
    }

    fn test_error_handling() -> Result<String, String> {
        Err("failed on purpose".to_owned())
    }

    fn test_tool_with_progress() -> String {
        std::thread::sleep(std::time::Duration::from_secs(5));
        "awake".to_owned()
    }

    fn test_logging_tool() -> String {
        println!("a line for the log");
        "printed".to_owned()
    }

    fn test_streaming_elicitation() {}

    fn test_input_required_result_elicitation() {}

    fn test_input_required_result_tampered_state() {}

    fn integers(unsigned: u64, signed: i64) -> (u64, i64) {
        (unsigned, signed)
    }
}

export!(Fixtures);
