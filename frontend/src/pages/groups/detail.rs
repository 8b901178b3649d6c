use crashyard_shared::api::groups::{
    DismissSimilar, GetGroup, Group, MergeGroups, SimilarGroup, SplitGroup, Variant,
};

use crate::parts::bug_page::{BugPage, bug_page};
use crate::parts::marks::{bucket_href, crash_href, group_href};
use crate::prelude::*;

const VARIANTS: &[Column] =
    &[column("Path", "grow"), column("At", "wide"), column("Crashes", "num"), column("", "")];

pub fn page(id: i64) -> AnyView {
    set_title(&format!("Group {id}"));
    let group = load(move || GetGroup { id });
    let identity = Memo::new(move |_| group.get().map(|group| (group.id, group.bug, group.bucket)));
    let content = live(move || {
        each(identity.get(), |(current, bug, bucket)| match current == id && bucket.is_none() {
            false => moved(&bucket.map_or_else(|| group_href(current), bucket_href)),
            true => bug_page(BugPage {
                bug,
                crumbs: vec![crumb("Bugs", "/crashmanager/bugs/")],
                name: format!("Group {id}"),
                actions: (move || actions(id)).into(),
                panels: (move || group.view_quietly(panels)).into(),
            }),
        })
    });
    vec![group.view(|_| ()), content].into_any()
}

fn actions(id: i64) -> AnyView {
    when(can(Permission::Triage), || link_button("", &format!("{}bucket/", group_href(id)), "Make bucket"))
}

fn panels(group: &Group) -> AnyView {
    let ignored = format!("/crashmanager/ignored-frames/?product={}", percent_encode(&group.product));
    let reason = if group.reason.is_empty() {
        "They crash in the same place, in the same way."
    } else {
        &group.reason
    };
    let why = view! {
        <div class="panel-body stack tight">
            <p>{reason.to_owned()}</p>
            {each(&group.differences, |text| view! { <p class="muted">{text.clone()}</p> })}
        </div>
    };
    let (variants, id) = (when(group.variants.len() > 1, || variants(group)), group.id);
    view! {
        {when(!group.similar.is_empty(), || {
            let list = each(&group.similar, |other| similar(id, other));
            view! { <Panel title="Possibly the same">{list}</Panel> }
        })}
        <Panel title="Why these crashes are together" actions=link(&ignored, "Ignored frames") flush=true>{why}{variants}</Panel>
    }
    .into_any()
}

fn similar(id: i64, similar: &SimilarGroup) -> AnyView {
    let other = similar.group;
    let merge =
        move || send(MergeGroups { groups: vec![id, other] }, |_| toast("Merged. The history can undo it."));
    let dismiss = move || send(DismissSimilar { id, other }, |_| toast("They will stay apart"));
    view! {
        <div class="row spread">
            <div class="fill">
                <p>{link(&group_href(other), &similar.title)}" "{styled("muted", &plural(similar.count, "crash"))}</p>
                <p class="muted">{similar.reason.clone()}</p>
            </div>
            {when(can(Permission::Triage), || view! {
                <div class="row">
                    <Button class="small quiet" on_click=dismiss>"Another bug"</Button>
                    <Button class="small" on_click=merge>"Merge"</Button>
                </div>
            })}
        </div>
    }
    .into_any()
}

fn variants(group: &Group) -> AnyView {
    let (id, ticked) = (group.id, RwSignal::new(Vec::<i64>::new()));
    let keys: Vec<String> = group.variants.iter().map(|variant| variant.key.clone()).collect();
    let total = group.variant_count as usize;
    let split = move || {
        let variants = ticked.get().iter().map(|&index| keys[index as usize].clone()).collect();
        send(SplitGroup { id, variants }, |change| navigate(&group_href(change.group)));
    };
    let rows = each(group.variants.iter().zip(0..), |(variant, index)| row(variant, index, ticked));
    let lead = view! { <th class="pick"><span class="for-readers">"Split off"</span></th> }.into_any();
    view! {
        <div class="ruled">{table_with_lead(lead, VARIANTS, rows)}</div>
        <div class="footnote row spread">
            {plural(group.variant_count, "path")}" through the code"
            {when(can(Permission::Triage), || view! {
                <Button class="small" on_click=split disabled=move || !(1..total).contains(&ticked.get().len())>"Split off"</Button>
            })}
        </div>
    }
    .into_any()
}

fn row(variant: &Variant, index: i64, ticked: RwSignal<Vec<i64>>) -> AnyView {
    let toggle = move |change| {
        ticked.update(|ticked| match event_target_checked(&change) {
            true => ticked.push(index),
            false => ticked.retain(|other| *other != index),
        });
    };
    let path = if variant.frames.is_empty() { variant.message.clone() } else { variant.frames.join(" ← ") };
    view! {
        <tr>
            <td class="pick"><input type="checkbox" aria-label=format!("Select {path}") on:change=toggle /></td>
            <td class="grow mono" title=format!("{} {}", variant.kind, variant.message)>{path.clone()}</td>
            {cell("wide mono", crate::parts::marks::first_of(&variant.positions))}
            {cell("num", count(variant.count))}
            {cell("", each(variant.crash, |crash| link(&crash_href(crash), "Example")))}
        </tr>
    }
    .into_any()
}
