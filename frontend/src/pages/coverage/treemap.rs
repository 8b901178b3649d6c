//! Folders and files as tiles: the area is the number of lines, the colour the share that ran.

use crashyard_shared::api::coverage::Node;

use super::browse::sorted_by;
use super::figures::{fraction, share};
use crate::logic::treemap::{Rectangle, squarify};
use crate::prelude::*;

pub const DEPTH: u32 = 3;
/// The map is laid out in these units, about a pixel each, and scaled to the page.
const FRAME: Rectangle = Rectangle { x: 0.0, y: 0.0, width: 1200.0, height: 580.0 };
const HEADING: f64 = 20.0;
const PADDING: f64 = 3.0;
/// A folder whose files would get less room than this, on average, is one tile.
const MIN_TILE_AREA: f64 = 300.0;
const STEPS: [&str; 6] = ["none", "under 25%", "under 50%", "under 75%", "under 90%", "90% or more"];

pub fn treemap(folder: &Node) -> AnyView {
    let mut tiles = Vec::new();
    add_children(folder, FRAME, &mut tiles);
    let key = each(
        STEPS.iter().enumerate(),
        |(step, label)| view! { <span class=format!("key step-{step}")>{*label}</span> },
    );
    view! {
        <div class="treemap">{tiles}</div>
        <div class="legend">{styled("", "Area: lines of code. Covered:")}{key}</div>
    }
    .into_any()
}

fn add_children(folder: &Node, frame: Rectangle, tiles: &mut Vec<AnyView>) {
    let mut children = sorted_by(&folder.children, &|node| -node.totals.lines.total);
    children.retain(|node| node.totals.lines.total > 0);
    let sizes: Vec<_> = children.iter().map(|node| node.totals.lines.total).collect();
    for (node, place) in children.into_iter().zip(squarify(&sizes, frame)) {
        let inside = Rectangle {
            x: place.x + PADDING,
            y: place.y + HEADING,
            width: place.width - 2.0 * PADDING,
            height: place.height - HEADING - PADDING,
        };
        let is_open = !node.children.is_empty()
            && inside.width.min(inside.height) > 2.0 * HEADING
            && inside.width * inside.height > MIN_TILE_AREA * node.children.len() as f64;
        tiles.push(tile(node, place, is_open));
        if is_open {
            add_children(node, inside, tiles);
        }
    }
}

fn tile(node: &Node, place: Rectangle, is_open: bool) -> AnyView {
    let lines = node.totals.lines;
    let bounds = [2500, 5000, 7500, 9000].into_iter().filter(|&bound| lines.basis_points() >= Some(bound));
    let step = usize::from(lines.covered > 0) + bounds.count();
    let length = |part: f64, whole: f64| {
        let share = (part / whole * 10_000.0) as i64;
        format!("{}.{:02}%", share / 100, share % 100)
    };
    let name = format!("{}{}", node.name, if node.folder { "/" } else { "" });
    let title = format!("{}\n{}, {} lines", node.path, share(lines), fraction(lines));
    let has_room = place.width > 44.0 && place.height > HEADING;
    view! {
        <a
            class=if is_open { "tile open".to_owned() } else { format!("tile step-{step}") }
            href=query::href(&[("path", &node.path)])
            title=title
            style:left=length(place.x, FRAME.width)
            style:top=length(place.y, FRAME.height)
            style:width=length(place.width, FRAME.width)
            style:height=length(place.height, FRAME.height)
        >
            {when(has_room, || styled("clip", &name))}
            {when(has_room && place.height > 2.0 * HEADING, || styled("tile-share", &share(lines)))}
        </a>
    }
    .into_any()
}
