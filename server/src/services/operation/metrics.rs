//! The server's figures in Prometheus's text format.

use std::collections::BTreeMap;
use std::time::Duration;

use parking_lot::Mutex;

use crate::error::Result;
use crate::services::App;
use crate::store::operation::totals;

/// The upper bounds of the histogram, in seconds.
const BOUNDS: [f64; 8] = [0.005, 0.01, 0.025, 0.05, 0.1, 0.5, 1.0, f64::INFINITY];

/// The requests that this process has answered.
#[derive(Default)]
pub struct Requests(Mutex<Answered>);

#[derive(Clone, Default)]
struct Answered {
    by_status: BTreeMap<u16, i64>,
    within: [i64; BOUNDS.len()],
    seconds: f64,
}

impl Requests {
    pub fn count(&self, status: u16, took: Duration) {
        let (mut answered, seconds) = (self.0.lock(), took.as_secs_f64());
        *answered.by_status.entry(status).or_default() += 1;
        answered
            .within
            .iter_mut()
            .zip(BOUNDS)
            .for_each(|(count, bound)| *count += i64::from(seconds <= bound));
        answered.seconds += seconds;
    }
}

pub fn render(app: &App) -> Result<String> {
    let (crashes, bugs, failing) =
        app.store.read(|db| Ok((totals::crashes(db)?, totals::bugs_by_state(db)?, totals::failing(db)?)))?;
    let (answered, mut text) = (app.own::<Requests>().0.lock().clone(), String::new());
    let mut family = |name: &str, kind: &str, help: &str, samples: Vec<(String, f64)>| {
        text += &format!("# HELP crashyard_{name} {help}\n# TYPE crashyard_{name} {kind}\n");
        text.extend(samples.iter().map(|(labels, value)| format!("crashyard_{name}{labels} {value}\n")));
    };
    family(
        "crashes",
        "gauge",
        "Crashes, also those only counted or pruned.",
        labelled("product", crashes.iter().map(|it| (&it.0, it.1))),
    );
    family(
        "crashes_stored",
        "gauge",
        "Crashes whose logs are kept.",
        labelled("product", crashes.iter().map(|it| (&it.0, it.2))),
    );
    family("bugs", "gauge", "Bugs that have crashes.", labelled("state", bugs));
    family(
        "failing",
        "gauge",
        "Jobs, trackers and channels whose last try failed.",
        labelled("what", failing),
    );
    family(
        "ingest_queue",
        "gauge",
        "Crashes that wait for this server's writer.",
        vec![(String::new(), app.own::<crate::services::ingest::Queue>().waiting_crashes() as f64)],
    );
    family(
        "write_seconds_total",
        "counter",
        "How long this server has held the turn to write. All servers together have one second a second.",
        vec![(String::new(), app.store.time_writing().as_secs_f64())],
    );
    family(
        "http_requests_total",
        "counter",
        "Requests that this server has answered.",
        labelled("status", answered.by_status),
    );
    let bounds = BOUNDS.map(|bound| if bound.is_finite() { bound.to_string() } else { "+Inf".into() });
    let buckets = labelled("le", bounds.into_iter().zip(answered.within))
        .into_iter()
        .map(|(label, count)| (format!("_bucket{label}"), count));
    let sums =
        [("_sum".into(), answered.seconds), ("_count".into(), answered.within[BOUNDS.len() - 1] as f64)];
    family("http_request_seconds", "histogram", "How long they took.", buckets.chain(sums).collect());
    Ok(text)
}

fn labelled(label: &str, values: impl IntoIterator<Item = (impl ToString, i64)>) -> Vec<(String, f64)> {
    let escaped = |value: String| value.replace('\\', "\\\\").replace('"', "\\\"");
    values
        .into_iter()
        .map(|(name, value)| (format!("{{{label}=\"{}\"}}", escaped(name.to_string())), value as f64))
        .collect()
}
