//! Issues and comments from templates. Every value is made inert for the tracker's markup.

use crashyard_shared::api::trackers::Templates;
use crashyard_shared::lifecycle::markup::{self, Markup};
use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, UndefinedBehavior, Value};

use super::Format;

const TITLE: &str = "{{ title }}";
const BODY: &str = crashyard_assets::ISSUE_TEMPLATE;
const TESTCASE: &str = crashyard_assets::TESTCASE_TEMPLATE;
const MAX_TEMPLATE_BYTES: usize = 16 << 10;
/// Of each block, however much the tracker would take.
const MAX_BLOCK_BYTES: usize = 16 << 10;
/// Kept free for [`signed`].
const MARKER_BYTES: usize = 64;

/// What a template can name.
#[derive(Default)]
pub struct Facts {
    pub title: String,
    pub severity: String,
    pub product: String,
    pub versions: Vec<String>,
    pub platform: String,
    pub tool: String,
    pub target: String,
    pub count: i64,
    pub first_seen: String,
    /// Reads on from "Introduced"; empty until it is bisected.
    pub introduced: String,
    pub stack: String,
    pub log: String,
    pub command: String,
    pub repro: String,
    pub testcase: Option<Testcase>,
    pub url: String,
}

#[derive(Default)]
pub struct Testcase {
    pub name: String,
    pub size: i64,
    pub url: String,
}

/// With the built-in templates in place of empty ones.
pub fn effective(own: &Templates) -> Templates {
    let or = |own: &str, built_in: &str| if own.trim().is_empty() { built_in } else { own }.to_owned();
    Templates {
        title: or(&own.title, TITLE),
        body: or(&own.body, BODY),
        testcase: or(&own.testcase, TESTCASE),
    }
}

/// With empty ones in place of the built-in templates, so that those follow upgrades.
pub fn own(typed: &Templates) -> Templates {
    let unless =
        |typed: &str, built_in: &str| if typed.trim() == built_in.trim() { "" } else { typed }.to_owned();
    Templates {
        title: unless(&typed.title, TITLE),
        body: unless(&typed.body, BODY),
        testcase: unless(&typed.testcase, TESTCASE),
    }
}

/// Renders each template for a crash with a testcase and for one without.
pub fn validate(templates: &Templates, format: Format) -> Result<(), String> {
    let Templates { title, body, testcase } = effective(templates);
    let with_testcase = Facts { testcase: Some(Testcase::default()), ..Facts::default() };
    for (name, source) in [("title", title), ("body", body), ("testcase", testcase)] {
        if source.len() > MAX_TEMPLATE_BYTES {
            return Err(format!("the {name} template is over {MAX_TEMPLATE_BYTES} bytes"));
        }
        for facts in [&with_testcase, &Facts::default()] {
            render_body(&source, facts, format)
                .map_err(|error| format!("in the {name} template, {error}"))?;
        }
    }
    Ok(())
}

pub fn render_title(source: &str, facts: &Facts, format: Format) -> Result<String, String> {
    Ok(markup::title(&render(source, facts, Markup::Plain, format.title_bytes)?, format.title_bytes))
}

/// Shortens the blocks until the text fits the tracker.
pub fn render_body(source: &str, facts: &Facts, format: Format) -> Result<String, String> {
    let mut budget = MAX_BLOCK_BYTES;
    loop {
        let body = render(source, facts, format.markup, budget)?;
        match check_size(&body, format) {
            Err(_) if budget > 0 => budget /= 2,
            fits => return fits.map(|()| body),
        }
    }
}

pub fn check_size(body: &str, format: Format) -> Result<(), String> {
    let limit = format.body_bytes - MARKER_BYTES;
    if body.len() > limit {
        return Err(format!("the text has {} bytes, and the tracker takes {limit}", body.len()));
    }
    Ok(())
}

/// With the marker by which a write of unknown outcome is recognised later.
pub fn signed(body: &str, marker: &str) -> String {
    format!("{}\n\nReference: {marker}", body.trim_end())
}

fn render(source: &str, facts: &Facts, markup: Markup, budget: usize) -> Result<String, String> {
    let mut environment = Environment::new();
    let syntax = SyntaxConfig::builder().trim_blocks(true).build().map_err(|error| error.to_string())?;
    environment.set_syntax(syntax);
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_formatter(move |out, _state, value| {
        let text = value.to_string();
        let own_words = value.is_safe() || value.is_number();
        Ok(out.write_str(&if own_words { text } else { markup.inline(&text) })?)
    });
    environment.add_filter("block", move |text: String| Value::from_safe_string(markup.block(&text, budget)));
    environment.add_function("heading", move |text: String| Value::from_safe_string(markup.heading(&text)));
    let text = environment.render_str(source, facts.to_value(markup)).map_err(|error| {
        let line = error.line().map(|line| format!(" on line {line}")).unwrap_or_default();
        format!(
            "{}{line}{}",
            error.kind(),
            error.detail().map(|detail| format!(": {detail}")).unwrap_or_default()
        )
    })?;
    Ok(text.trim().to_owned())
}

impl Facts {
    fn to_value(&self, markup: Markup) -> Value {
        let ours = |text: &String| Value::from_safe_string(text.clone());
        let none = Testcase::default();
        let testcase = self.testcase.as_ref().unwrap_or(&none);
        Value::from_pairs([
            ("title", Value::from(&self.title)),
            ("severity", ours(&self.severity)),
            ("product", Value::from(&self.product)),
            ("versions", self.versions.iter().collect()),
            ("platform", Value::from(&self.platform)),
            ("tool", Value::from(&self.tool)),
            ("target", Value::from(&self.target)),
            ("count", Value::from(self.count)),
            ("first_seen", ours(&self.first_seen)),
            ("introduced", ours(&markup.prose(&self.introduced))),
            ("stack", Value::from(&self.stack)),
            ("log", Value::from(&self.log)),
            ("command", Value::from(&self.command)),
            ("repro", Value::from(&self.repro)),
            ("testcase_name", Value::from(&testcase.name)),
            ("testcase_size", Value::from(testcase.size)),
            ("testcase_url", ours(&testcase.url)),
            ("url", ours(&self.url)),
        ])
    }
}
