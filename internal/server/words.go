package server

import "strings"

// plainWords cost one token in any tokenizer that knows English words at all.
// In a random order they lead a probe, which makes it new at a known cost.
var plainWords = spaced("the of and to in is it on for as at by or be we an")

// EverydayWords returns words that cost about one token each. The caller must not change them.
func EverydayWords() []string { return everydayWords }

// everydayWords are the candidates for prompts.
var everydayWords = append(spaced(`
	about above across act add after again age ago air all almost alone along also always among answer any area
	around art ask away back bad bank base bed before began begin behind best better big bit black blue board body
	book both box boy bring build but buy call came can car care carry case cause center change check child city
	class clear close cold color come common cost could course cover cross cut dark data day deal deep did does done
	door down draw drive during each early earth east easy eat end enough even ever every eye face fact fall
	family far fast father feel feet few field figure find fine fire first fish five follow food foot force form found
	four free friend from front full game gave get girl give gold good got great green ground group grow had half
	hand hard has have head hear heart heat help her here high him his hold home hope hot hour house how idea
	job just keep kept key kind king knew know land large last late later law lead learn leave left less let
	letter level life light like line list little live local long look lost lot love low made main make man many map
	mark market may mean men might mind money month more most mother move much music must name near need never new next
	night north not note now number off often old once one only open order other our out over own page paper
	part pass past pay people place plan plant play point power put rain reach read real red rest right river road
	rock room round rule run said same saw say school sea second see seem set she ship short show side simple since
	six size small some song soon sound south space stand star start state step still stop story street strong study
	such sun sure table take talk team tell ten test than that their them then there these they thing think this
	three time today told too took top town tree true try turn two under unit until use very voice wait walk
	wall want was watch water way week well went were west what when where which while white who whole why wide will
	wind with word work world would write year yes yet you young`), plainWords...)

// letters are the pieces for a tokenizer that makes a token of each byte.
var letters = strings.Split("abcdefghijklmnopqrstuvwxyz ", "")

func spaced(text string) []string {
	words := strings.Fields(text)
	for i, word := range words {
		words[i] = " " + word
	}
	return words
}
