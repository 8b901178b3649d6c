//! The estimators on campaigns whose truth is known.

use fastrand::Rng;

use super::*;

const CAMPAIGNS: usize = 400;

struct Campaign {
    finds: Finds,
    unseen: f64,
    /// That the next trial shows a bug not seen yet.
    chance: f64,
}

/// `chances` are those of each bug in one trial; what they leave of 1 is no crash.
fn campaigns(chances: &[f64], trials: usize) -> Vec<Campaign> {
    let mut random = Rng::with_seed(11);
    let running_sum = |sum: &mut f64, chance: &f64| {
        *sum += chance;
        Some(*sum)
    };
    let bounds: Vec<f64> = chances.iter().scan(0.0, running_sum).collect();
    let campaign = |_| {
        let mut counts = vec![0; chances.len()];
        for _ in 0..trials {
            let draw = random.f64();
            if let Some(count) = counts.get_mut(bounds.partition_point(|&bound| bound < draw)) {
                *count += 1;
            }
        }
        let missed =
            || chances.iter().zip(&counts).filter(|(_, count)| **count == 0).map(|(chance, _)| chance);
        Campaign { unseen: missed().count() as f64, chance: missed().sum(), finds: Finds::new(counts) }
    };
    (0..CAMPAIGNS).map(campaign).collect()
}

fn even(bugs: usize) -> Vec<f64> {
    vec![1.0 / bugs as f64; bugs]
}

/// As in real campaigns, a few bugs make most crashes.
fn skewed(bugs: usize) -> Vec<f64> {
    let weights = || (1..=bugs).map(|rank| (rank as f64).powf(-1.5));
    let total: f64 = weights().sum();
    weights().map(|weight| weight / total).collect()
}

fn mean(campaigns: &[Campaign], value: impl Fn(&Campaign) -> f64) -> f64 {
    campaigns.iter().map(value).sum::<f64>() / campaigns.len() as f64
}

fn share(campaigns: &[Campaign], holds: impl Fn(&Campaign) -> bool) -> f64 {
    mean(campaigns, |campaign| f64::from(holds(campaign)))
}

fn chao1(campaign: &Campaign) -> Estimate {
    campaign.finds.unseen_bugs().unwrap()
}

#[test]
fn the_formulas_give_the_values_worked_out_by_hand() {
    let finds = Finds::new([1, 1, 1, 1, 2, 2, 12, 0]);
    assert_eq!((finds.crashes(), finds.bugs()), (20, 7));
    assert_eq!(finds.chance_of_new_bug(), Some(0.2));
    // 19/20 * 16/4, with a variance of 25.46.
    let unseen = finds.unseen_bugs().unwrap();
    assert_eq!([unseen.value, unseen.low, unseen.high].map(|x| (x * 10.0).round()), [38.0, 5.0, 274.0]);
    assert_eq!(bound_on_new_coverage(3000), Some(0.001));
}

#[test]
fn any_counts_give_an_ordered_finite_interval() {
    let mut random = Rng::with_seed(3);
    for _ in 0..5000 {
        let largest = 1 << random.u32(..12);
        let finds = Finds::new((0..random.usize(1..12)).map(|_| random.u64(1..=largest)));
        let Estimate { value, low, high } = finds.unseen_bugs().unwrap();
        assert!(0.0 <= low && low <= value && value <= high && high.is_finite(), "{:?}", finds.counts);
        assert!(finds.chance_of_new_bug() <= finds.bound_on_new_bug(finds.crashes()));
    }
}

#[test]
fn nothing_is_estimated_from_nothing_and_little_is_called_thin() {
    let none = Finds::new([]);
    assert_eq!((none.chance_of_new_bug(), none.unseen_bugs(), none.bound_on_new_bug(0)), (None, None, None));
    assert!(none.is_thin() && Finds::new([5, 3]).is_thin() && Finds::new([1; 100]).is_thin());
    assert!(!Finds::new([40, 3, 1]).is_thin());
}

#[test]
fn good_turing_is_right_on_average_whatever_the_population() {
    for (chances, crashes) in [(even(100), 150), (skewed(200), 100), (skewed(200), 2000)] {
        let campaigns = campaigns(&chances, crashes);
        let estimated = mean(&campaigns, |campaign| campaign.finds.chance_of_new_bug().unwrap());
        let ratio = estimated / mean(&campaigns, |campaign| campaign.chance);
        let held = share(&campaigns, |c| c.chance <= c.finds.bound_on_new_bug(crashes as u64).unwrap());
        println!(
            "Good-Turing, {} bugs, {crashes} crashes: {ratio:.2} of the truth, bound held {held:.2}",
            chances.len()
        );
        assert!((0.95..1.05).contains(&ratio) && held > 0.93);
    }
}

#[test]
fn chao1_finds_the_number_of_equally_likely_bugs() {
    let campaigns = campaigns(&even(100), 150);
    let ratio =
        mean(&campaigns, |campaign| chao1(campaign).value) / mean(&campaigns, |campaign| campaign.unseen);
    let held = share(&campaigns, |c| (chao1(c).low..=chao1(c).high).contains(&c.unseen));
    println!("Chao1, even: {ratio:.2} of the truth, interval held {held:.2}");
    assert!((0.9..1.15).contains(&ratio) && held > 0.9);
}

#[test]
fn chao1_is_a_lower_bound_where_some_bugs_are_rare() {
    let campaigns = campaigns(&skewed(200), 500);
    let ratio =
        mean(&campaigns, |campaign| chao1(campaign).value) / mean(&campaigns, |campaign| campaign.unseen);
    let held = share(&campaigns, |campaign| chao1(campaign).low <= campaign.unseen);
    println!("Chao1, skewed: {ratio:.2} of the truth, lower end held {held:.2}");
    assert!((0.2..1.0).contains(&ratio) && held > 0.95);
}

#[test]
fn the_bound_for_each_execution_holds_where_crashes_are_rare() {
    const EXECUTIONS: u64 = 10_000;
    for crash_rate in [0.0002, 0.01] {
        let chances: Vec<_> = skewed(50).iter().map(|chance| chance * crash_rate).collect();
        let campaigns = campaigns(&chances, EXECUTIONS as usize);
        let held = share(&campaigns, |c| c.chance <= c.finds.bound_on_new_bug(EXECUTIONS).unwrap());
        println!("Risk an execution, crash rate {crash_rate}: bound held {held:.2}");
        assert!(held > 0.93);
    }
}

#[test]
fn the_bound_on_new_coverage_holds_nineteen_times_in_twenty() {
    const CHANCE: f64 = 0.01;
    let mut random = Rng::with_seed(7);
    let mut dry_spell = || (0..).take_while(|_| random.f64() >= CHANCE).count() as u64;
    let held = (0..4000).filter(|_| bound_on_new_coverage(dry_spell()).is_none_or(|bound| bound >= CHANCE));
    assert!((3750..3860).contains(&held.count()));
}
