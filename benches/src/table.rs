//! The figures of one run, as Markdown.

use std::{fmt, time::Duration};

#[derive(Clone, Copy)]
pub enum Figure {
    Time(Duration),
    Bytes(u64),
    Count(usize),
    /// A part of a whole, from 0 to 1.
    Share(f64),
}

/// What Paddock's figure, as a multiple of the other, is held to.
#[derive(Clone, Copy)]
pub enum RatioTarget {
    AtMost(f64),
    /// That many times less.
    Less(f64),
    None,
}

#[derive(Default)]
pub struct Table {
    targets: Vec<String>,
    /// Each further table's heading and rows.
    others: Vec<(&'static str, Vec<String>)>,
}

impl Table {
    pub fn compare<F: Into<Figure>>(
        &mut self,
        work: &str,
        own: F,
        other: (&str, F),
        to: RatioTarget,
    ) {
        let (own, name, other) = (own.into(), other.0, other.1.into());
        let ratio = own.value() / other.value();
        let (target, is_met) = match to {
            RatioTarget::AtMost(most) => {
                let shown = (most * 100.0).round() / 100.0;
                (format!("at most {shown}x"), Some(ratio <= most))
            }
            RatioTarget::Less(times) => (format!("{times}x less"), Some(ratio <= 1.0 / times)),
            RatioTarget::None => (String::new(), None),
        };
        let ratio =
            if ratio < 1.0 { format!("{:.1}x less", 1.0 / ratio) } else { format!("{ratio:.2}x") };
        self.push(format!("{work} | {own} | {name}: {other} | {ratio} | {target}"), is_met);
    }

    pub fn within<F: Into<Figure>>(&mut self, work: &str, own: F, limit: F) {
        let (own, limit) = (own.into(), limit.into());
        self.push(format!("{work} | {own} | | | {limit}"), Some(own.value() <= limit.value()));
    }

    /// Adds a row to the table with this `heading`, whose cells are separated by bars.
    pub fn note(&mut self, heading: &'static str, work: &str, times: &[Duration]) {
        let cells: Vec<_> = times.iter().map(|time| Figure::Time(*time).to_string()).collect();
        let row = format!("{work} | {}", cells.join(" | "));
        eprintln!("  {row}");
        match self.others.iter_mut().find(|(known, _)| *known == heading) {
            Some((_, rows)) => rows.push(row),
            None => self.others.push((heading, vec![row])),
        }
    }

    fn push(&mut self, row: String, is_met: Option<bool>) {
        let verdict = is_met.map_or("", |is_met| if is_met { "yes" } else { "**no**" });
        eprintln!("  {row} | {verdict}");
        self.targets.push(format!("{row} | {verdict}"));
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let targets = ("Work | Paddock | Beside | Ratio | Target | Met", &self.targets);
        let others = self.others.iter().map(|(heading, rows)| (*heading, rows));
        for (heading, rows) in [targets].into_iter().chain(others) {
            if !rows.is_empty() {
                writeln!(f, "| {heading} |\n|{}", "---|".repeat(heading.split('|').count()))?;
                rows.iter().try_for_each(|row| writeln!(f, "| {row} |"))?;
                writeln!(f)?;
            }
        }
        Ok(())
    }
}

impl Figure {
    fn value(self) -> f64 {
        match self {
            Self::Time(time) => time.as_secs_f64(),
            Self::Bytes(bytes) => bytes as f64,
            Self::Count(count) => count as f64,
            Self::Share(share) => share,
        }
    }
}

impl From<Duration> for Figure {
    fn from(time: Duration) -> Self {
        Self::Time(time)
    }
}

impl From<u64> for Figure {
    fn from(bytes: u64) -> Self {
        Self::Bytes(bytes)
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (amount, unit) = match (self, self.value()) {
            (Self::Count(count), _) => return write!(f, "{count}"),
            (Self::Share(_), share) => return write!(f, "{:.1}%", share * 100.0),
            (Self::Bytes(_), bytes) => (bytes / f64::from(1 << 20), "MiB"),
            (Self::Time(_), seconds @ 1.0..) => (seconds, "s"),
            (Self::Time(_), seconds @ 0.001..) => (seconds * 1e3, "ms"),
            (Self::Time(_), seconds) => (seconds * 1e6, "µs"),
        };
        let decimals = usize::from(amount < 100.0) + usize::from(amount < 10.0);
        write!(f, "{amount:.decimals$} {unit}")
    }
}
