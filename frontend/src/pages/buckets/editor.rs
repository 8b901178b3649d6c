//! Writing a signature, for a new bucket or an existing one.

use crashyard_shared::api::buckets::{Bucket, CreateBucket, DraftBucket, EditBucket, GetBucket};

use super::preview::preview;
use super::{LIST, crumbs};
use crate::parts::marks::{bucket_href, crash_href};
use crate::prelude::*;

const TEMPLATE: &str = r#"{
  "symptoms": [
    {
      "type": "stackFrames",
      "functionNames": ["?", "my_function"]
    }
  ]
}"#;

const DEPTHS: &[(&str, &str)] =
    &[("2", "2 frames"), ("3", "3 frames"), ("5", "5 frames"), ("", "8 frames"), ("12", "12 frames")];

/// What is typed. It outlives replies, so that a reload behind the form loses nothing.
#[derive(Clone, Copy, Default)]
struct Fields {
    /// The others have their first values.
    ready: RwSignal<bool>,
    signature: RwSignal<String>,
    description: RwSignal<String>,
    frequent: RwSignal<bool>,
    permanent: RwSignal<bool>,
    do_not_reduce: RwSignal<bool>,
}

pub fn new() -> AnyView {
    let (fields, mutation) = (Fields::default(), Mutation::new());
    let crash = query::parse::<i64>("crashid");
    let switch = |name| query::get(name).map(|value| value != "0");
    let draft = load_if(move || {
        Some(DraftBucket {
            id: crash?,
            stack_frames: query::parse("stackframes"),
            force_crash_address: switch("forcecrashaddress"),
            force_crash_instruction: switch("forcecrashinstruction"),
        })
    });
    Effect::new(move || match draft.get() {
        Some(draft) => fields.start(&draft.signature, &draft.description),
        None if crash.is_none() => fields.start(TEMPLATE, ""),
        None => {}
    });
    let save = move || {
        let request = CreateBucket {
            signature: fields.signature.get(),
            description: fields.description.get(),
            frequent: fields.frequent.get(),
            permanent: fields.permanent.get(),
            do_not_reduce: fields.do_not_reduce.get(),
            crash,
            bug: query::parse("bug"),
        };
        mutation.run(request, saved);
    };
    let (above, back) =
        crash.map_or(("Signatures".into(), LIST.into()), |id| (format!("Crash {id}"), crash_href(id)));
    view! {
        <PageHeader title="New signature" crumbs=vec![crumb(&above, &back)]>
            {when(crash.is_some(), || vec![
                styled("muted", "Propose from"),
                select_filter("stackframes", "Frames to propose", || options(DEPTHS)),
            ])}
        </PageHeader>
        {draft.view(|draft| each(&draft.warning, |warning| notice(Tone::Warn, warning)))}
        {editor(fields, None, mutation, save.into(), back.clone())}
    }
    .into_any()
}

pub fn edit(id: i64) -> AnyView {
    let (fields, mutation) = (Fields::default(), Mutation::new());
    let bucket = load(move || GetBucket { id });
    let proposed = query::get("signature");
    Effect::new(move || {
        if let Some(bucket) = bucket.get().filter(|_| !fields.ready.get_untracked()) {
            fields.frequent.set(bucket.frequent);
            fields.permanent.set(bucket.permanent);
            fields.do_not_reduce.set(bucket.do_not_reduce);
            fields.start(proposed.as_ref().unwrap_or(&bucket.signature), &bucket.description);
        }
    });
    let save = move || {
        let request = EditBucket {
            id,
            signature: Some(fields.signature.get()),
            description: Some(fields.description.get()),
            frequent: Some(fields.frequent.get()),
            permanent: Some(fields.permanent.get()),
            do_not_reduce: Some(fields.do_not_reduce.get()),
        };
        mutation.run(request, saved);
    };
    view! {
        <PageHeader title="Edit the signature" crumbs=crumbs(id) />
        {bucket.view(|_| ())}
        {editor(fields, Some(id), mutation, save.into(), bucket_href(id))}
    }
    .into_any()
}

impl Fields {
    fn start(self, signature: &str, description: &str) {
        self.signature.set(signature.to_owned());
        if !self.ready.get_untracked() {
            self.description.set(description.to_owned());
            self.ready.set(true);
        }
    }
}

fn saved(bucket: &Bucket) {
    navigate(&bucket_href(bucket.id));
}

fn editor(fields: Fields, bucket: Option<i64>, mutation: Mutation, save: Handler, back: String) -> AnyView {
    live(move || {
        let (on_submit, actions) = (save.clone(), link_button("quiet", &back, "Cancel"));
        when(fields.ready.get(), || {
            view! {
                <div class="halves editor">
                    <Form mutation on_submit submit="Save" submit_name="submit_save" actions>
                        <TextField label="Description" name="description" value=fields.description placeholder="The title of a crash that matches" />
                        <TextArea
                            label="Signature"
                            name="signature"
                            value=fields.signature
                            rows=20
                            code=true
                            hint="Among function names, ? stands for at most one frame and ??? for any number. /…/ is a regular expression."
                        />
                        <div class="flags">
                            <CheckField label="Frequent" name="frequent" value=fields.frequent hint="Fuzzers stop sending it." />
                            <CheckField label="Permanent" name="permanent" value=fields.permanent hint="Fuzzers keep it once it is fixed." />
                            <CheckField label="Do not reduce" name="do_not_reduce" value=fields.do_not_reduce hint="Reducers skip its testcases." />
                        </div>
                    </Form>
                    {preview(bucket, fields.signature)}
                </div>
            }
        })
    })
}
