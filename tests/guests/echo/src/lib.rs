//! The smallest useful tool.

wit_bindgen::generate!({ path: "world.wit" });

#[unsafe(link_section = "paddock:wit")]
#[used]
static WIT: [u8; include_bytes!("../world.wit").len()] = *include_bytes!("../world.wit");

struct Echo;

impl Guest for Echo {
    fn echo(text: String) -> String {
        text
    }
}

export!(Echo);
