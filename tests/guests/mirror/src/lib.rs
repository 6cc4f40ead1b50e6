//! Has a function for every kind of WIT type.

use exports::test::mirror::values::{self, CounterBorrow, Everything};

wit_bindgen::generate!({ path: "world.wit" });

#[unsafe(link_section = "paddock:wit")]
#[used]
static WIT: [u8; include_bytes!("../world.wit").len()] = *include_bytes!("../world.wit");

struct Mirror;

impl Guest for Mirror {
    fn divide(value: i32, by: i32) -> Result<i32, Point> {
        value.checked_div(by).ok_or(Point { x_pos: value, label: None })
    }

    fn ratio(value: f64, by: f64) -> f64 {
        value / by
    }

    fn nothing() {}

    fn version() -> String {
        "of the world".to_owned()
    }
}

impl values::Guest for Mirror {
    type Counter = Self;

    fn mirror_all(value: Everything) -> Everything {
        value
    }

    fn shift(start: Point, by_steps: i32, back: Option<bool>) -> Point {
        let steps = if back == Some(true) { -by_steps } else { by_steps };
        Point { x_pos: start.x_pos + steps, ..start }
    }

    fn peek(_: CounterBorrow<'_>) -> u32 {
        0
    }

    fn version() -> String {
        "of the interface".to_owned()
    }
}

impl values::GuestCounter for Mirror {
    fn new() -> Self {
        Self
    }
}

export!(Mirror);
