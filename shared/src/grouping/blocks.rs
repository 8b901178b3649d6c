//! Crashes seen by the block of memory that they touch, and not by where they happen.

use foldhash::HashSet;

use super::bridges::Bridges;
use super::crash::{Crash, Finding, FunctionId, function_at, path};
use super::evidence::Evidence;
use super::fault::Fault;
use super::memory::Sweeper;
use super::partition::{Partition, classes};
use super::places::Place;

/// Frames that tell one access from another.
const ACCESS_DEPTH: usize = 3;

/// A wild access lands in a guard zone, in freed memory or near null. Whoever made or freed that is not to blame.
pub fn unmask_strays(crashes: &mut [Crash]) {
    let access = |crash: &Crash| {
        let top = crash.stack.first().filter(|top| top.place.line != 0)?;
        let is_access = matches!(crash.fault, Fault::Freed | Fault::Null | Fault::Bounds);
        is_access.then(|| (top.place.column, path(&crash.stack, ACCESS_DEPTH)))
    };
    let wild: HashSet<_> = crashes.iter().filter(|crash| crash.evidence.wild).filter_map(access).collect();
    // So does an index past a vector's end, which counts from null while the vector is empty.
    let statement = |crash: &Crash| {
        let top = crash.stack.first()?;
        access(crash).map(|(column, _)| (top.position(), column, function_at(&crash.stack, 1)))
    };
    let indexing: HashSet<_> =
        crashes.iter().filter(|crash| crash.evidence.in_vector).filter_map(statement).collect();
    for crash in crashes {
        let is_index =
            crash.fault != Fault::Bounds && statement(crash).is_some_and(|it| indexing.contains(&it));
        if is_index || access(crash).is_some_and(|access| wild.contains(&access)) {
            crash.fault = Fault::Bounds;
            crash.allocation.clear();
            crash.related.clear();
        }
    }
}

/// Memory that was freed with everything else is told apart by what it was, and by where it is used.
pub fn swept<'a>(crashes: &[Crash<'a>]) -> Vec<Finding> {
    let members: Vec<usize> =
        (0..crashes.len()).filter(|&index| crashes[index].sweeper().is_some()).collect();
    let all = || members.iter().copied();
    // A harness may call one routine at several lines, each for a reason of its own.
    let sweep = |crash: &Crash<'a>| match crash.sweeper()? {
        Sweeper::Collector => Some((Sweeper::Collector, 0)),
        Sweeper::Unseen => None,
        teardown => Some((teardown, crash.evidence.entry.as_ref()?.line)),
    };
    let made = classes(all(), |index| Some((sweep(&crashes[index])?, crashes[index].object()?)));
    // This holds when a new build moves every line.
    let made_and_used = classes(all(), |index| {
        let crash = &crashes[index];
        Some((crash.sweeper(), crash.object()?, crash.user()?.function))
    });
    let used = classes(all(), |index| {
        let crash = &crashes[index];
        Some((crash.sweeper(), function_at(&crash.allocation, 0), crash.user()?.position()))
    });
    // What outlives a whole document has borrowed from it, and then uses every kind of object that it had.
    let borrowed = classes(all(), |index| {
        let crash = &crashes[index];
        let outlives = crash.sweeper() != Some(Sweeper::Collector) && crash.shared_with_free() == 0;
        let caller_is_harness = crash.stack.len() <= 2;
        Some((sweep(crash)?, function_at(&crash.stack, 1).filter(|_| outlives && !caller_is_harness)?))
    });
    let mut partition = Partition::new(crashes.len());
    for class in made.iter().chain(&made_and_used).chain(&used).chain(&borrowed) {
        partition.join_all(class);
    }
    let sets = classes(all(), |index| Some(partition.root(index)));
    sets.into_iter().map(|members| Finding { members, depth: 0 }).collect()
}

pub fn join(bridges: &mut Bridges) {
    const SIZED: &str = "They write past a block that is sized in one place.";
    // The place may serve many purposes, so whoever asks for the block or whoever fills it must agree too.
    bridges.join_by(SIZED, |crash| {
        let on_heap = crash.evidence.variable.is_none();
        Some((overrun(crash).filter(|_| on_heap)?, function_at(&crash.allocation, 1)))
    });
    bridges.join_by(SIZED, |crash| Some((overrun(crash)?, function_at(&crash.stack, 0))));
    bridges.join_by("They go through a pointer from before one block was grown.", grower);
    bridges.join_by("The free has several callers, but the allocation and the use are the same.", |crash| {
        // Whoever drops the last reference runs the destructor. A bare wrapper of `free` is called on purpose.
        let is_destroyed = crash.fault == Fault::Freed && !crash.evidence.freed_directly;
        let freed = crash.related.first().filter(|_| is_destroyed && crash.sweeper().is_none())?;
        Some((freed.position(), crash.object()?, crash.user()?.position()))
    });
    let use_of =
        |crash: &Crash| Some(path(&crash.stack, 2)).filter(|path| path.iter().all(|call| call.1 != 0));
    bridges.attach(
        "They use one object that is gone. Like a string, it is on the stack while it is short.",
        |crash| use_of(crash).filter(|_| crash.evidence.kind.starts_with("stack-use-after-")),
        |crash| Vec::from_iter(use_of(crash).filter(|_| crash.fault == Fault::Freed)),
    );
}

/// The statement that moved the block. An old pointer with a new index lands anywhere past it, as a wild one does,
/// so such a crash counts only if it is in the code that had the block grown.
fn grower<'a>(crash: &Crash<'a>) -> Option<&'a Place> {
    let Evidence { stack, related, moved, .. } = crash.evidence;
    let is_near = |place: &Place| stack.iter().take(2).any(|it| it.function == place.function);
    related.first().filter(|_| *moved && (crash.fault == Fault::Freed || related.iter().take(2).any(is_near)))
}

/// A variable's name, and the statement that sized a heap block or the function that holds the variable.
type Block<'a> = (Option<&'a str>, Option<(FunctionId, u32)>);

/// The block that the crash writes past.
fn overrun<'a>(crash: &Crash<'a>) -> Option<Block<'a>> {
    let writes = crash.fault == Fault::Bounds && crash.evidence.write == Some(true) && !crash.evidence.below;
    let (variable, ..) = crash.object()?;
    // What the harness lends, such as room for the output, has the right size. Each that overruns it lacks a check.
    let is_lent = variable.is_none() && crash.allocation.len() == 1;
    let sizing = crash.allocation.first().filter(|call| call.place.line != 0 && !is_lent);
    // A variable's name holds in every build, and a line does not.
    let sizing = sizing.map(|call| if variable.is_some() { (call.function, 0) } else { call.position() });
    (writes && (variable.is_some() || sizing.is_some())).then_some((variable, sizing))
}
