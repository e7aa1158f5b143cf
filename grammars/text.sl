; The grammar with which `mgp fill` looks for a program. INPUTS stands for the table's columns.
; Where a mark is missing, `before` and `after_last` give the whole text, and `after` and `before_last` give none of it.

(define-fun before ((text String) (mark String)) String
    (let ((place (str.indexof text mark 0)))
        (ite (< place 0) text (str.substr text 0 place))))
(define-fun after ((text String) (mark String)) String
    (let ((place (str.indexof text mark 0)))
        (ite (< place 0) "" (str.substr text (+ place (str.len mark)) (str.len text)))))
(define-fun before_last ((text String) (mark String)) String
    (str.substr text 0 (text.last_indexof text mark)))
(define-fun after_last ((text String) (mark String)) String
    (let ((place (text.last_indexof text mark)))
        (ite (< place 0) text (str.substr text (+ place (str.len mark)) (str.len text)))))

(define-fun first_word ((text String)) String (before (text.trim text) " "))
(define-fun last_word ((text String)) String (after_last (text.trim text) " "))
(define-fun initial ((text String)) String (str.at text 0))

(define-fun left ((text String) (count Int)) String (str.substr text 0 count))
(define-fun drop_left ((text String) (count Int)) String (str.substr text count (str.len text)))
(define-fun drop_right ((text String) (count Int)) String (str.substr text 0 (- (str.len text) count)))
(define-fun right ((text String) (count Int)) String
    (drop_left text (str.len (drop_right text count))))

(define-fun remove ((text String) (mark String)) String (str.replace_all text mark ""))
(define-fun capitalised ((text String)) String
    (str.++ (text.upper (initial text)) (text.lower (drop_left text 1))))

(synth-fun program INPUTS String
    ((Text String) (Piece String) (Mark String) (Count Int) (Test Bool))
    ((Text String (Piece Mark (str.++ Text Text) (ite Test Text Text)))
     (Piece String (
        (Variable String)
        (before Piece Mark) (after Piece Mark) (before_last Piece Mark) (after_last Piece Mark)
        (first_word Piece) (last_word Piece) (initial Piece)
        (left Piece Count) (right Piece Count) (drop_left Piece Count) (drop_right Piece Count)
        (remove Piece Mark) (str.replace_all Piece Mark Mark)
        (text.trim Piece) (text.digits Piece) (text.upper Piece) (text.lower Piece) (capitalised Piece)))
     (Mark String ((Constant String) (Variable String)))
     (Count Int ((Constant Int) 3 4 5 6))
     (Test Bool ((str.contains Piece Mark) (str.prefixof Mark Piece) (str.suffixof Mark Piece) (= Piece Mark)))))
