package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// A profile is the recordings of a job, summed. Its fields are exported for the page's template.
type profile struct {
	Size    int
	Missing string // the ranks that sent no recording
	Overlap string // a sentence on the calls that other goroutines computed beside
	Ranks   []rankTimes
	Sites   []siteTotal
	Sizes   []sizeCount
	Pairs   []pairBytes // most first
}

type rankTimes struct {
	Rank                        int
	Elapsed, Waiting, Computing time.Duration
	Share                       float64 // percent waiting
	Sent, Received              string
}

type siteTotal struct {
	Call, Place, Bytes string
	Calls              int64
	Ranks              int
	Time, Mean         time.Duration
	Share              float64 // percent of all time in calls
}

type sizeCount struct {
	Range string
	Count int64
	Share float64 // percent of all messages
}

type pairBytes struct {
	Pair
	Bytes int64
}

const mostSites = 20

func percent[T time.Duration | int64](part, whole T) float64 {
	return 100 * float64(part) / float64(max(whole, 1))
}

func summarize(size int, recordings []Recording) profile {
	recordings = slices.SortedFunc(slices.Values(recordings), func(a, b Recording) int { return cmp.Compare(a.Rank, b.Rank) })
	p := profile{Size: size, Sites: sumSites(recordings), Sizes: sumSizes(recordings), Pairs: sumPairs(size, recordings)}
	sent, received := map[int]int64{}, map[int]int64{}
	for _, pair := range p.Pairs {
		sent[pair.From] += pair.Bytes
		received[pair.To] += pair.Bytes
	}
	for _, r := range recordings {
		p.Ranks = append(p.Ranks, rankTimes{
			Rank: r.Rank, Elapsed: roughly(r.Elapsed), Waiting: roughly(r.Waiting), Computing: roughly(r.Elapsed - r.Waiting),
			Share: percent(r.Waiting, r.Elapsed), Sent: byteSize(sent[r.Rank]), Received: byteSize(received[r.Rank]),
		})
	}
	if missing := missingRanks(size, recordings); len(missing) > 0 {
		p.Missing = RankList(missing)
	}
	p.Overlap = describeOverlap(recordings)
	return p
}

func describeOverlap(recordings []Recording) string {
	var ranks []int
	var sum time.Duration
	for _, r := range recordings {
		if r.Overlapped > 0 {
			ranks, sum = append(ranks, r.Rank), sum+r.Overlapped
		}
	}
	if sum == 0 {
		return ""
	}
	return fmt.Sprintf("Calls were also under way for %v on %s, while other goroutines computed. That counts as computing.", roughly(sum), RankList(ranks))
}

func missingRanks(size int, recordings []Recording) (missing []int) {
	present := map[int]bool{}
	for _, r := range recordings {
		present[r.Rank] = true
	}
	for rank := range size {
		if !present[rank] {
			missing = append(missing, rank)
		}
	}
	return missing
}

func sumSites(recordings []Recording) (totals []siteTotal) {
	costs, ranks := map[Site]SiteCost{}, map[Site]int{}
	var all time.Duration
	for _, r := range recordings {
		for _, s := range r.Sites {
			sum := costs[s.Site]
			costs[s.Site] = SiteCost{s.Site, sum.Calls + s.Calls, sum.Bytes + s.Bytes, sum.Time + s.Time}
			ranks[s.Site]++
			all += s.Time
		}
	}
	costliest := slices.SortedFunc(maps.Values(costs), func(a, b SiteCost) int {
		return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Call, b.Call))
	})
	for _, s := range costliest[:min(len(costliest), mostSites)] {
		totals = append(totals, siteTotal{
			Call: s.Call, Place: s.place(), Bytes: byteSize(s.Bytes), Calls: s.Calls, Ranks: ranks[s.Site],
			Time: roughly(s.Time), Mean: roughly(s.Time / time.Duration(max(s.Calls, 1))), Share: percent(s.Time, all),
		})
	}
	return totals
}

func sumSizes(recordings []Recording) (counts []sizeCount) {
	var sums [SizeClasses]int64
	var all int64
	for _, r := range recordings {
		for class, count := range r.Sizes {
			sums[class] += count
			all += count
		}
	}
	for class, count := range sums {
		if count == 0 {
			continue
		}
		text := byteSize(int64(class))
		if class > 1 {
			low := int64(1) << (class - 1)
			text = fmt.Sprintf("%s to under %s", byteSize(low), byteSize(max(low, 2*low)))
		}
		counts = append(counts, sizeCount{text, count, percent(count, all)})
	}
	return counts
}

func sumPairs(size int, recordings []Recording) (pairs []pairBytes) {
	sums := map[Pair]int64{}
	for _, r := range recordings {
		for pair, bytes := range r.Traffic {
			if uint(pair.From) < uint(size) && uint(pair.To) < uint(size) && bytes > 0 {
				sums[pair] += bytes
			}
		}
	}
	for pair, bytes := range sums {
		pairs = append(pairs, pairBytes{pair, bytes})
	}
	slices.SortFunc(pairs, func(a, b pairBytes) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To))
	})
	return pairs
}

// ProfileText writes the profile of a job of size ranks as plain text.
func ProfileText(w io.Writer, size int, recordings []Recording) error {
	p := summarize(size, recordings)
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(format string, values ...any) { _, _ = fmt.Fprintf(table, format+"\n", values...) }

	row("gorun profile of %d ranks", p.Size)
	if p.Missing != "" {
		row("No recording came from %s.", p.Missing)
	}
	row("\nTime (waiting is time in MPI calls, with no goroutine computing)\nrank\telapsed\tcomputing\twaiting\tshare\tsent\treceived")
	for _, r := range p.Ranks {
		row("%d\t%v\t%v\t%v\t%.1f%%\t%s\t%s", r.Rank, r.Elapsed, r.Computing, r.Waiting, r.Share, r.Sent, r.Received)
	}
	if p.Overlap != "" {
		row("%s", p.Overlap)
	}
	row("\nCostliest call sites (summed over ranks)\ncall\tsite\ttime\tshare\tcalls\tmean\tbytes\tranks")
	for _, s := range p.Sites {
		row("%s\t%s\t%v\t%.1f%%\t%d\t%v\t%s\t%d", printable(s.Call), printable(s.Place), s.Time, s.Share, s.Calls, s.Mean, s.Bytes, s.Ranks)
	}
	row("\nMessage sizes (point to point and active)\nsize\tmessages\tshare")
	for _, s := range p.Sizes {
		row("%s\t%d\t%.1f%%", s.Range, s.Count, s.Share)
	}
	row("\nBytes between ranks (collectives and windows included)\nfrom\tto\tbytes\t")
	for _, pair := range p.Pairs {
		row("%d\t%d\t%d\t%s", pair.From, pair.To, pair.Bytes, byteSize(pair.Bytes))
	}
	_ = table.Flush()
	_, err := io.WriteString(w, text.String())
	return err
}
