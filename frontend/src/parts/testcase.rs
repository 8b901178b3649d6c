//! A crash's testcase, as text or hex.

use crashyard_shared::api::crashes::{CrashDetail, DownloadTestcase};

use crate::logic::hex;
use crate::prelude::*;

pub fn testcase_panel(title: &'static str, detail: &CrashDetail) -> AnyView {
    let Some(info) = &detail.crash.testcase else { return nothing() };
    let head = detail.testcase_head.clone().unwrap_or_default();
    let (size, shown) = (info.size, head.len() as i64);
    let mode = RwSignal::new(usize::from(info.binary));
    let actions = view! {
        {styled("muted", &format!("{}, quality {}", bytes(size), info.quality))}
        {segments(&["Text", "Hex"], mode)}
        {download_button(&url_of(&DownloadTestcase { id: detail.crash.id }), "Download")}
    }
    .into_any();
    let content = live(move || match mode.get() {
        _ if size == 0 => footnote("The testcase is empty."),
        0 => listing(&String::from_utf8_lossy(&head)),
        _ => listing(&hex::dump(&head)),
    });
    view! {
        <Panel title actions flush=true>
            <div class="testcase">{content}</div>
            {when(shown < size, || footnote(&format!("The first {} are shown. The download has all of it.", bytes(shown))))}
        </Panel>
    }
    .into_any()
}
